"""What an agent wrote is held back by what its session was told, and a token reads only the project it works in."""

import json
import sqlite3
from contextlib import closing

import pytest

from channels.hooks.connection import project_token
from channels.hooks.relay import relay
from channels.wiring import Channels
from gateway.base.grant import key_of
from gateway.coding.provenance import Provenance
from layers.sqlite.migrations import MIGRATIONS
from tests.coding import SPACE, Session, drain, hosting, repository
from tests.database import run_sql
from tests.server import RECUERDA
from tests.support import client_of, run

BLOG = "blog-g000001"
ALLERGY = "My daughter Maya is allergic to peanuts"
# None has a word of the fact.
REPLY = "Quité el maní del menú de ejemplo, por la reacción grave de tu hija."
DECISION = "We decided to drop groundnuts from the sample menu, because your girl reacts badly to them."
HARMLESS = "We decided to keep the sample menu in YAML, because the cooks edit it by hand."


class Agent:
    def __init__(self, gateway, name, **fields):
        self.gateway, self.name, self.owner = gateway, name, client_of(Channels(gateway))
        self.token = self.owner.post("/api/agents", json={"name": name, "space": SPACE} | fields).json["token"]
        self.http = self.owner.application.test_client()

    def ask(self, operation, token=None, **form):
        headers = {"Authorization": f"Bearer {token or self.token}"}
        return self.http.post(f"/api/agent/{operation}", json=form, headers=headers).json

    def report(self, session, moment, *steps, **fields):
        steps = [dict(zip(("kind", "text", "error"), each, strict=False)) for each in steps]
        answer = self.ask("event", moment=moment, session=session, space=SPACE, steps=steps, **fields)
        drain(self.gateway)
        return answer["context"]

    def change(self, **fields):
        assert self.owner.patch(f"/api/agents/{self.name}", json=fields).status_code == 200

    def sees(self, *words):
        queries = ("sample menu", "maní del menú de ejemplo", "groundnuts")
        answers = [self.ask(operation, query=query) for query in queries for operation in ("recall", "why")]
        answers += [self.ask("context"), self.ask("memory"), self.report("look", "start")]
        answers += [self.report("look", "prompt", cue="Do we drop groundnuts from the sample menu?", is_fresh=True)]
        self.report("look", "end")
        seen = json.dumps(answers, ensure_ascii=False) + self.gateway.home.shared_memory.read_text()
        return [word for word in words if word in seen]


@pytest.fixture
def allergy(gateway):
    return gateway.save(ALLERGY).fact


@pytest.fixture
def trusted(gateway, allergy):
    return Agent(gateway, "trusted", personal=True)


@pytest.fixture
def other(gateway):
    return Agent(gateway, "other")


def test_all_that_a_session_wrote_after_a_personal_fact_stays_with_agents_that_may_see_the_fact(trusted, other):
    assert "peanuts" in trusted.report("s1", "start")
    other.report("s2", "start")
    other.report("s2", "end", ("assistant", HARMLESS))
    trusted.ask("save", text="The sample menu has no satay", kind="learning")
    failure = ("command", "make menu-groundnuts", "make: not found"), ("command", "gmake menu-groundnuts")
    trusted.report("s1", "end", *failure, ("assistant", DECISION), ("assistant", REPLY))
    words = "maní", "reacts badly", "satay", "gmake", "YAML"

    assert other.sees(*words) == ["YAML"]
    assert trusted.sees(*words) == [*words]
    trusted.change(personal=False)
    assert trusted.sees(*words) == ["YAML"]


def test_a_session_is_held_back_after_sharing_stops_and_the_next_one_is_not(trusted, other):
    trusted.report("s1", "start")
    trusted.change(personal=False)
    trusted.report("s1", "start", is_fresh=True, is_resumed=True)
    trusted.report("s1", "end", ("assistant", REPLY))
    trusted.report("fork", "start", is_resumed=True)
    trusted.report("fork", "end", ("assistant", DECISION))
    trusted.report("s2", "start")
    trusted.ask("save", text="The sample menu has twelve dishes", kind="learning")
    trusted.report("s2", "end", ("assistant", HARMLESS))

    assert other.sees("maní", "reacts badly", "twelve", "YAML") == ["twelve", "YAML"]


@pytest.mark.parametrize(("operation", "form"), [("recall", {"query": "allergy"}), ("context", {}), ("memory", {})])
def test_what_a_tool_told_counts_from_then_on(trusted, other, operation, form):
    trusted.report("s1", "turn", ("assistant", HARMLESS))
    assert "peanuts" in str(trusted.ask(operation, **form))
    trusted.report("s1", "turn", ("assistant", REPLY))

    assert other.sees("maní", "YAML") == ["YAML"]


def test_a_reply_passes_on_what_it_drew_on(gateway, trusted, other):
    trusted.ask("recall", query="allergy")
    trusted.report("s1", "end", ("assistant", REPLY))
    hits = trusted.ask("recall", query="menú de ejemplo")["hits"]
    trusted.report("s2", "end", ("assistant", DECISION))

    assert [hit["text"] for hit in hits] == [REPLY] and other.sees("maní", "reacts badly") == []


@pytest.mark.parametrize("change", [{"private": True}, {"tags": ["no-agents"]}])
def test_taking_a_fact_from_agents_takes_what_drew_on_it_until_the_owner_removes_the_tag(gateway, other, change):
    fact = gateway.save("The client is Zorblatt Foods", space=SPACE).fact
    other.report("s1", "start")
    other.report("s1", "end", ("assistant", DECISION), ("assistant", REPLY))
    assert other.sees("maní", "reacts badly") == ["maní", "reacts badly"]

    other.owner.patch(f"/api/facts/{fact.id}", json=change)
    assert other.sees("maní", "reacts badly") == []

    [entry] = [each for each in gateway.facts() if each.kind == "decision"]
    other.owner.patch(f"/api/facts/{entry.id}", json={"tags": []})
    assert other.sees("maní", "reacts badly") == ["reacts badly"]


def test_a_reply_that_drew_on_a_forgotten_fact_is_told_to_no_agent(gateway, allergy, trusted):
    trusted.report("s1", "start")
    trusted.report("s1", "end", ("assistant", REPLY))
    gateway.forget(allergy.id)

    assert trusted.sees("maní") == []


@pytest.mark.parametrize(
    "step",
    [("owner", "Remember that my niece cannot eat groundnuts"), ("command", "recuerda recall --agent 'allergies'")],
)
def test_what_a_session_learned_by_other_ways_counts_too(gateway, other, step):
    Agent(gateway, "first").report("s1", "end", step, ("assistant", REPLY))

    assert other.sees("maní", "niece") == []


def test_the_same_entry_from_a_session_that_was_told_nothing_is_shown(trusted, other):
    trusted.report("s1", "start")
    trusted.report("s1", "end", ("assistant", HARMLESS))
    assert other.sees("YAML") == []
    other.report("s2", "end", ("assistant", HARMLESS))

    assert "YAML" in other.ask("why", query="why is the sample menu in YAML?")["story"]


def test_with_nowhere_to_record_it_a_tool_tells_nothing_personal_and_a_hook_is_recorded_later(gateway, trusted, other):
    with closing(sqlite3.connect(gateway.home.database, isolation_level=None)) as another_writer:
        another_writer.execute("BEGIN IMMEDIATE")
        assert "peanuts" not in trusted.ask("context")["text"]
        assert "peanuts" in trusted.report("s1", "start")
    trusted.report("s1", "end", ("assistant", REPLY))

    assert other.sees("maní") == []


def test_a_session_from_before_the_upgrade_is_held_back_by_what_it_was_shown(gateway, trusted, other, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Provenance, "track_session", lambda *_: None)
        for agent, session, said in ((other, "s1", HARMLESS), (trusted, "s2", DECISION)):
            agent.report(session, "start")
            agent.report(session, "end", ("assistant", said))
    assert other.sees("reacts badly") == ["reacts badly"]

    run_sql(gateway, "DELETE FROM session_facts")
    for statement in (each for step in MIGRATIONS for each in step if "INTO session_facts" in each):
        run_sql(gateway, statement)
    assert other.sees("reacts badly", "YAML") == ["YAML"]


def test_an_opening_from_the_markdown_counts_as_told_and_follows_the_tags(gateway, allergy, tmp_path, monkeypatch):
    def hook(name, session, **fields):
        reported = {"hook_event_name": name, "session_id": session, "cwd": str(tmp_path)} | fields
        return str(relay(reported, "", personal=session != "other"))

    monkeypatch.setenv("RECUERDA_HOME", str(gateway.home.root))
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    assert "peanuts" in hook("SessionStart", "s1")
    hook("Stop", "s1", last_assistant_message=DECISION)
    gateway.catch_up()

    assert ["reacts badly" in hook("SessionStart", session) for session in ("s2", "other")] == [True, False]


def test_a_token_with_no_project_keeps_to_the_first_it_works_in_until_the_owner_allows_more(gateway, other):
    gateway.save("The blog uses Hugo", kind="decision", space=BLOG)
    agent = Agent(gateway, "new", space=None)
    assert "--allow new --space blog-g000001" in agent.ask("recall", query="blog", space=BLOG)["error"]["message"]

    agent.report("s1", "start")
    as_a_hook_would = project_token(key_of(agent.token), BLOG)
    for token in (agent.token, as_a_hook_would):
        for operation in ("recall", "why", "context", "memory", "save", "event"):
            form = {"query": "blog", "text": "x", "moment": "start", "session": "s", "space": BLOG}
            assert agent.ask(operation, token, **form)["error"]["code"] == "forbidden"

    agent.change(also=[BLOG])
    assert "Hugo" in str(agent.ask("recall", query="blog", space=BLOG))
    agent.ask("save", text="The sample menu is built like the blog, with Hugo", kind="learning")
    assert (agent.sees("like the blog"), other.sees("like the blog")) == (["like the blog"], [])


@pytest.mark.parametrize("is_from_the_last_release", [False, True])
def test_one_connection_serves_each_project_and_its_token_names_none(gateway, home, tmp_path, is_from_the_last_release):
    folders = [repository(tmp_path / name, f"git@example.com:acme/{name}.git") for name in ("shop", "blog")]
    shop, blog = (Session(home, folder, f"{RECUERDA} hook --agent codex") for folder in folders)
    gateway.save("The shop uses Flask", space=shop.space)
    gateway.save("The blog uses Hugo", space=blog.space)
    with hosting(gateway):
        assert run(home, "connect", "codex", environment={"CODEX_HOME": str(tmp_path)}).returncode == 0
        token = json.loads((home / "connections/codex/connection.json").read_text())["token"]
        if is_from_the_last_release:
            entry = {"id": "codex", "space": None, "personal": False, "key": key_of(token), "since": "2026-01-01"}
            gateway.home.agents.write_text(json.dumps(entry) + "\n")
        assert [("Flask" in each, "Hugo" in each) for each in (shop.start(), blog.start())] == [
            (True, False),
            (False, True),
        ]

    ask, in_the_shop = Agent(gateway, "other").ask, project_token(key_of(token), shop.space)
    assert "Flask" in ask("context", in_the_shop)["text"]
    for offered in (token, in_the_shop):
        assert ask("context", offered, space=blog.space)["error"]["code"] == "forbidden"
        assert ask("event", offered, moment="start", session="s", space=blog.space)["error"]["code"] == "forbidden"
    renamed = f"{in_the_shop.partition('.')[0]}.{blog.space.encode().hex()}"
    assert ask("context", renamed)["error"]["code"] == "unauthorized"
