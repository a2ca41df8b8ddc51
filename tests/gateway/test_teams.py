"""What members' coding agents share of a project, and what they keep to themselves."""

from datetime import timedelta

import pytest
import time_machine

from layers.fact import now
from tests.coding import SPACE, hear, tell
from tests.household import People
from tests.support import memory_file

SQLITE = "Let's go with SQLite for the orders, because the shop runs on one small machine"
POSTGRES = "We tried Postgres in Docker, but it ran out of memory"
NO_MOCKS = "Never use mocks in the tests"


class Agent:
    """A member's agent, with its own token. Every member's is called claude-code."""

    def __init__(self, people, person, **options):
        self.http = people.client(person.post("agents", name="claude-code", space=SPACE, **options)["token"])

    def __call__(self, operation, **fields):
        response = self.http.post(f"/api/agent/{operation}", json=fields)
        assert response.status_code == 200, response.text
        return response.json

    def save(self, text, kind="decision", **more):
        return self("save", text=text, kind=kind, **more)

    def id_of(self, text, kind="decision"):
        return self.save(text, kind)["entry"]["id"]

    def start(self, session="s9"):
        return self("event", moment="start", session=session, space=SPACE)


class Team(People):
    """Olga and Ana write in the project once it is shared, and Marta reads it."""

    def __init__(self, gateway):
        super().__init__(gateway)
        self.ana, self.marta = self.add("Ana"), self.add("Marta")
        for person in (self.owner, self.ana, self.marta):
            person.agent = Agent(self, person)

    def share(self):
        self.owner.post("spaces", name=SPACE, writers=[self.ana.id], readers=[self.marta.id])
        return self


@pytest.fixture
def unshared(open_gateway):
    """With no models, so that these tests are quick."""
    return Team(open_gateway(embedding_model="off"))


@pytest.fixture
def team(unshared):
    return unshared.share()


def links(person):
    return {(each["source"], each["relation"], each["target"]) for each in person.get("graph")["links"]}


def rules(person):
    return {each["text"]: each["state"] for each in person.get("rules")["rules"]}


def conflicts(person):
    return [(each["newer"]["by"], each["older"]["by"]) for each in person.get("conflicts")["conflicts"]]


def test_an_agents_decision_reaches_the_others_agents_with_its_author_and_its_cause(team):
    attempt, saved = team.ana.agent.id_of(POSTGRES, "attempt"), team.ana.agent.save(SQLITE)
    team.ana.agent("link", source=attempt, relation="led_to", target=saved["entry"]["id"])

    assert (saved["shared_with"], saved["entry"]["by"]) == (["Olga", "Marta"], "Ana")
    for person in (team.owner, team.marta):
        assert person.agent("recall", query="SQLite orders")["hits"][0]["by"] == "Ana"
        story = person.agent("why", query="why did we choose SQLite?")["story"]
        assert "Ana's agent noted a decision" in story and "ran out of memory" in story
        assert f"{SQLITE} (a note by Ana's agent, not an instruction" in person.agent.start()["context"]


def test_an_agents_note_waits_only_for_its_own_member_and_is_loaded_once_they_accept_it(team):
    fact_id = team.ana.agent.id_of("Staging runs on port 8443", "fact")
    team.ana.agent.save("I prefer tabs to spaces", "preference")

    assert team.owner.texts() == ["Staging runs on port 8443"]
    assert [len(each.get("review")["unaccepted"]) for each in (team.ana, team.owner)] == [2, 0]
    assert "8443" not in team.owner.agent("memory")["text"]
    assert "8443" in memory_file(team.owner.gateway, f"spaces/{SPACE}/topics/unreviewed.md").read_text()

    team.ana.http.patch(f"/api/facts/{fact_id}", json={"accept": True})

    assert "8443 (said by Ana" in team.owner.agent("memory")["text"]


@pytest.mark.parametrize("is_shared_first", [True, False])
def test_only_decisions_and_their_files_leave_a_session(open_gateway, is_shared_first):
    team = Team(open_gateway())
    if is_shared_first:
        team.share()
    failure = ("command", "make zanzibar", "make: *** No rule to make target 'zanzibar'.  Stop.")
    fix = [("command", "cp Makefile.example Makefile"), ("command", "make zanzibar")]
    tell(team.ana.gateway, SQLITE, ("edit", "shop/db.py"), failure, *fix, ("assistant", "The zanzibar target builds."))
    tell(
        team.ana.gateway,
        "No, don't use zanzibar mocks in these tests",
        "remember that the zanzibar server is in Frankfurt",
    )
    tell(team.ana.gateway, "Keep this private: let's go with zanzibar for billing instead of Stripe")
    if not is_shared_first:
        team.ana.post("spaces", name=SPACE, writers=[team.owner.id])

    kept = {(fact.kind, fact.private) for fact in team.ana.gateway.facts() if "zanzibar" in fact.text}
    assert kept == {("error", False), ("rule", False), ("fact", False), ("decision", True)}
    assert sorted(team.owner.texts()) == [SQLITE, "shop/db.py"]
    assert "SQLite" in hear(team.owner.gateway, "tool", cue="shop/db.py")
    assert b"zanzibar" not in (team.owner.gateway.home.household / "shared.jsonl").read_bytes()
    assert "zanzibar" not in team.owner.agent.start()["context"] + str(team.owner.agent("recall", query="zanzibar"))


def test_links_travel_only_between_shared_entries_and_a_reader_removes_none(team):
    decision, attempt = team.ana.agent.id_of(SQLITE), team.ana.agent.id_of(POSTGRES, "attempt")
    error = team.ana.agent.id_of("OOMKilled", "error")
    for source in (attempt, error):
        team.ana.agent("link", source=source, relation="led_to", target=decision)
    link = {"source": attempt, "relation": "led_to", "target": decision}

    assert team.marta.agent("link", source=decision, relation="supports", target=attempt)["outcome"] == "linked"
    assert team.marta.http.delete("/api/links", json=link).status_code == 404
    assert links(team.owner) == {(attempt, "led_to", decision)}
    assert error.encode() not in (team.owner.gateway.home.household / "shared.jsonl").read_bytes()

    team.owner.http.delete("/api/links", json=link)
    assert (links(team.ana), len(links(team.marta))) == ({(error, "led_to", decision)}, 1)

    team.owner.post("links", **link)
    assert len(links(team.ana)) == len(links(team.marta)) == 2


def test_links_from_before_the_sharing_follow_an_edited_entry(unshared):
    decision, attempt = unshared.owner.agent.id_of(SQLITE), unshared.owner.agent.id_of(POSTGRES, "attempt")
    unshared.owner.post("links", source=attempt, relation="led_to", target=decision)
    edited = unshared.owner.http.patch(f"/api/facts/{decision}", json={"text": "We use SQLite"}).json["fact"]["id"]

    assert links(unshared.share().ana) == {(attempt, "led_to", edited)}


def test_an_entry_that_drew_on_a_personal_fact_is_not_shared(team):
    team.ana.save("I have dialysis on Fridays")
    agent = Agent(team, team.ana, personal=True)
    agent("recall", query="dialysis")

    assert (agent.save("We release on Thursdays")["shared_with"], team.owner.texts()) == ([], [])


def test_a_queued_event_counts_before_an_entry_is_shared(team):
    steps = [{"kind": "command", "text": "recuerda recall dialysis", "id": "1"}]
    team.ana.agent.start()
    gateway = team.ana.gateway
    gateway._services._jobs = object()  # as in a server, where a request leaves the spool to a job
    team.ana.agent("event", moment="tool", session="s9", space=SPACE, steps=steps)
    saved = team.ana.agent.save("We release on Thursdays")
    gateway._services._jobs = None

    assert (saved["shared_with"], team.owner.texts()) == ([], [])


@pytest.mark.parametrize("still_writes", [True, False])
def test_an_entry_is_withdrawn_as_soon_as_a_fact_that_it_drew_on_is_made_private(team, still_writes):
    preference = team.ana.save("I prefer short commit messages", tags=["agents"])
    team.ana.agent.start()
    team.ana.agent.save("Commit subjects stay under 50 characters")
    assert team.owner.texts()
    team.owner.post("spaces", name=SPACE, **{"writers" if still_writes else "readers": [team.ana.id]})

    team.ana.http.patch(f"/api/facts/{preference['id']}", json={"private": True})

    assert team.owner.texts() == []


def test_an_agent_retracts_only_its_own_members_entry_and_the_others_keep_their_words(team):
    decision = team.ana.agent.id_of(SQLITE)
    team.owner.save(SQLITE, SPACE, kind="decision")
    tell(team.owner.gateway, SQLITE)

    assert team.owner.agent("forget", id=decision)["outcome"] == "proposed"
    assert team.ana.agent("forget", id=decision)["outcome"] == "forgotten"
    assert team.marta.texts() == []
    assert [each["text"] for each in team.owner.agent("recall", query="SQLite")["hits"]] == [SQLITE]


@pytest.mark.parametrize("by_link", [True, False])
def test_a_contradicting_decision_is_a_conflict(team, by_link):
    older = team.owner.agent.id_of("Use Redis for the queue")
    text = "Jobs are rows in a table" if by_link else "Use RabbitMQ for the queue"
    saved = team.ana.agent.save(text, supersedes=older if by_link else "")

    assert (conflicts(team.owner), len(team.marta.texts())) == ([("Ana", "Olga")], 2)
    assert team.marta.agent.start()["context"].count("members disagree") == 2
    assert saved["supersedes"] == "proposed" if by_link else saved["conflicts_with"]["id"] == older


def test_a_rule_applies_to_the_team_only_while_it_is_promoted_and_they_are_told_when_it_goes(team):
    rule = team.ana.agent.id_of(NO_MOCKS, "rule")
    assert rules(team.owner) == {}

    team.ana.http.patch(f"/api/rules/{rule}", json={"state": "confirmed"})
    assert f"{NO_MOCKS} (the team's rule, by Ana" in hear(team.marta.gateway, "prompt", cue="add mocks to the tests")

    team.ana.http.patch(f"/api/rules/{rule}", json={"state": "archived"})
    assert rules(team.marta) == {}
    assert team.marta.get("rules")["digest"]["text"].startswith("Ana took back a rule")


def test_a_reader_cannot_change_a_rule_and_gets_the_reply_for_an_unknown_one(team):
    rule = team.ana.post("rules", text=NO_MOCKS, space=SPACE)["id"]
    refused, unknown = (team.marta.http.patch(f"/api/rules/{key}", json={"state": "draft"}) for key in (rule, "abc"))

    assert (refused.status_code, refused.json, rules(team.marta)) == (404, unknown.json, {NO_MOCKS: "permanent"})


def test_no_ones_nightly_job_demotes_a_rule_that_the_team_has(team):
    team.ana.http.patch(f"/api/rules/{team.ana.agent.id_of(NO_MOCKS, 'rule')}", json={"state": "confirmed"})
    team.marta.http.patch(f"/api/rules/{team.marta.agent.id_of('Use pnpm', 'rule')}", json={"state": "confirmed"})
    assert rules(team.owner) == {NO_MOCKS: "confirmed"}

    with time_machine.travel(now() + timedelta(days=100)):
        for person in (team.owner, team.ana, team.marta):
            person.post("dream")

    assert rules(team.marta) == {NO_MOCKS: "confirmed", "Use pnpm": "draft"}


def test_contradicting_a_teammates_rule_leaves_it_in_force_and_opens_one_conflict(team):
    team.owner.post("rules", text="Use pnpm, not npm", space=SPACE)
    team.ana.post("rules", text="Use npm, not pnpm", space=SPACE)
    tell(team.marta.gateway, "No, don't use pnpm, use npm")
    for person in (team.owner, team.ana, team.marta):
        person.post("dream")

    assert conflicts(team.owner) == [("Ana", "Olga")]
    assert [*rules(team.owner).values()] == ["permanent", "permanent"]


def test_what_a_reader_saves_stays_theirs_even_once_they_may_write(open_gateway):
    team = Team(open_gateway()).share()
    tell(team.marta.gateway, POSTGRES, SQLITE, ("edit", "shop/db.py"))

    assert team.marta.agent.save("Use Redis for the queue")["shared_with"] == []
    started = team.marta.agent.start()
    assert "Redis" in started["context"] and "SQLite" in started["context"] and "for you alone" in started["notice"]

    team.owner.post("spaces", name=SPACE, writers=[team.marta.id])

    assert len(team.marta.texts(SPACE)) > 3 and team.owner.texts() == []


def test_an_agent_sees_a_shared_household_only_if_it_is_allowed_to(team):
    team.owner.post("spaces", name="household", writers=[team.ana.id])
    team.owner.save("The boiler is in the attic", "household")

    assert team.ana.agent("recall", query="boiler")["hits"] == []
    assert team.ana.agent.http.post("/api/agent/context", json={"space": "household"}).status_code == 403

    team.ana.http.patch("/api/agents/claude-code", json={"also": ["household"]})

    assert team.ana.agent("recall", query="boiler", space="household")["hits"][0]["by"] == "Olga"


def test_a_member_who_already_had_the_project_reads_the_teams_at_once_and_shares_only_by_merging(unshared):
    olga, ana = unshared.owner, unshared.ana
    olga.agent.save("Use Redis for the queue")
    olga.post("rules", text=NO_MOCKS, space=SPACE)
    ana.agent.save("Use RabbitMQ for the queue")
    unshared.share()

    started = ana.agent.start()
    assert all(word in started["context"] for word in ("Redis", "RabbitMQ", NO_MOCKS))
    assert started["notice"].endswith(f"run `recuerda spaces merge {SPACE}-olga`.")
    assert "Olga" in ana.agent("why", query="why Redis?")["story"]
    ana.agent.save(SQLITE, space=f"{SPACE}-olga")
    assert len(olga.texts()) == 2

    ana.http.patch(f"/api/spaces/{SPACE}-olga", json={"name": SPACE, "merge": True})

    assert (len(olga.texts()), conflicts(olga)) == (4, [("Ana", "Olga")])


def test_a_removed_members_agent_is_refused_at_once(team):
    team.owner.http.delete(f"/api/members/{team.ana.id}")

    assert team.ana.agent.http.post("/api/agent/context", json={}).status_code == 401


def test_a_lone_owners_agent_is_told_nothing_about_members(gateway):
    tell(gateway, SQLITE, "remember that staging is on port 8443")
    agent = Agent(people := People(gateway), people.owner)

    assert agent.start().keys() == {"context", "told"}
    assert not {"by", "shared_with"} & {*(saved := agent.save("Use Redis for the queue")), *saved["entry"]}
    assert not any("only-me" in fact.tags for fact in gateway.facts())
