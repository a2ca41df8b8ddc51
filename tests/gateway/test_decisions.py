"""What a session leaves in the graph, and the stories that are told from it."""

import json
from datetime import timedelta

import pytest

from gateway.base.agent_requests import Event
from gateway.coding.sessions.detection import reports_done
from gateway.nlp.coding.prose import Sentence
from layers.fact import now
from tests.coding import AGENT, SPACE, ask, entries, hear, tell
from tests.internals import internals
from tests.support import archived_texts, files_holding, run, say, texts

TRIED = "We tried Postgres in Docker, but it ran out of memory"
CHOSE = "Let's go with SQLite instead of Postgres, because the shop runs on one small machine"


def links(gateway):
    drawn = gateway.graph.whole()
    kinds = {each.id: each.kind for each in drawn.entries}
    found = {(kinds[each.source], each.relation, kinds[each.target]) for each in drawn.links}
    return {each for each in found if each[0] != "session"}


def entry(gateway, kind, text):
    return gateway.save(text, kind=kind, space=SPACE).fact


def test_a_session_leaves_linked_entries_which_the_next_is_told(gateway):
    tell(gateway, TRIED, CHOSE, ("edit", "shop/storage.py"), "TODO: write the SQLite backup script")

    assert links(gateway) == {
        ("attempt", "led_to", "decision"),
        ("decision", "led_to", "module"),
        ("decision", "led_to", "task"),
    }
    opening = hear(gateway, "start", session="next")
    assert all(text in opening for text in (TRIED, CHOSE, "SQLite backup script"))
    assert CHOSE in hear(gateway, "tool", session="other", cue="shop/storage.py")
    assert CHOSE in hear(gateway, "prompt", session="third", cue="should we move the shop to Postgres?")
    assert hear(gateway, "prompt", session="fourth", cue="make the logo bigger") == ""


def test_entries_are_not_linked_across_a_change_of_topic(gateway):
    tell(
        gateway,
        "We tried lazy loading the photos, but it broke the layout so we dropped it",
        "Next topic: storage.",
        CHOSE,
    )

    assert len(entries(gateway, "attempt") + entries(gateway, "decision")) == 2
    assert links(gateway) == set()


def test_a_task_that_is_reported_done_moves_to_what_was_finished(gateway):
    tell(gateway, "TODO: write the backup script")
    tell(gateway, "The backup script is not done yet", session="s2")
    assert len(entries(gateway, "task")) == 1
    tell(gateway, "The backup script is done", session="s3")

    assert entries(gateway, "task") == []
    assert texts(gateway.context(space=SPACE).sections["finished"]) == ["TODO: write the backup script"]


@pytest.mark.parametrize(
    ("task", "said", "is_done"),
    [
        ("add rate limiting to the login endpoint", "Rate limiting is done", True),
        ("añadir la paginación", "Ya añadí la paginación", True),
        ("añadir la paginación", "La paginación ya está hecha", True),
        ("write tests for the cart", "I wrote the cart tests", True),
        ("write tests for the cart", "Fixed the typo in the cart tests", False),
        ("add dark mode", "Removed dark mode", False),
        ("write the release notes", "Make sure the release notes are done by Friday", False),
    ],
)
def test_only_a_report_of_that_work_closes_a_task(task, said, is_done):
    assert reports_done(Sentence(said, said), f"TODO: {task}") == is_done


def test_an_agents_word_puts_the_owners_task_up_for_review(gateway):
    tell(gateway, "TODO: write the backup script", ("assistant", "The backup script is done."))
    [conflict] = gateway.conflicts()
    gateway.settle(conflict.newer.id, keep="newer")

    assert [fact.retired for fact in gateway.facts(retired=True)] == ["done"]


@pytest.mark.parametrize(
    ("later", "current", "conflicts"),
    [
        ("We decided to use RabbitMQ instead of Redis for the job queue because we need acks", 2, 0),
        ("We decided to use Memcached for caching because it is simpler", 2, 1),
        ("Cambiamos de Redis a Memcached porque es más simple", 1, 0),
    ],
)
def test_a_decision_ends_only_the_one_that_it_plainly_overturns(gateway, later, current, conflicts):
    tell(gateway, "We decided to use Redis for caching because it is fast", later)

    assert (len(entries(gateway, "decision")), len(gateway.conflicts())) == (current, conflicts)


@pytest.mark.parametrize("question", ["why did we choose SQLite?", "¿Por qué elegimos SQLite?", "why not Postgres?"])
def test_why_tells_the_story_in_the_chat_and_on_request(gateway, question):
    tell(gateway, TRIED, CHOSE)

    for story in (say(gateway, question).text, gateway.why(question).told.text):
        assert story.index(CHOSE) < story.index(TRIED)
    assert "SQLite" not in say(gateway, "why did we choose Kafka?").text


def test_a_story_ends_even_if_the_links_go_round(gateway):
    first, second = (
        entry(gateway, "decision", "Orders are queued"),
        entry(gateway, "learning", "The bank is slow at noon"),
    )
    for source, target in ((first, second), (second, first)):
        gateway.graph.link(source.id, "led_to", target.id)

    assert [cause.fact.id for cause in gateway.why(first.id).told.causes] == [second.id]


def test_a_superseded_decision_is_marked_sinks_and_opens_no_session(gateway):
    tell(gateway, "We decided to use Redis for the job queue, because it is already running")
    tell(gateway, "Let's switch from Redis to RabbitMQ for the job queue, because Redis loses jobs", session="s2")

    new, old = gateway.recall("Redis job queue", scope="facts").hits
    assert ("RabbitMQ" in new.text, old.fact.is_superseded) == (True, True)
    assert old.score <= new.score / 2 + 0.001
    assert "already running" not in hear(gateway, "start", session="s3")
    assert "superseded by" in gateway.why(old.id).told.text


def test_links_follow_an_edit_and_come_back_from_an_export(gateway, open_gateway, home, tmp_path):
    tell(gateway, TRIED, CHOSE)
    gateway.editor.change(gateway.why("why SQLite?").fact.id, text="Orders are kept in SQLite")
    assert run(home, "export", tmp_path / "all.jsonl").returncode == 0
    assert (
        run(
            tmp_path / "other", "import", tmp_path / "all.jsonl", environment={"RECUERDA_EMBEDDING_MODEL": "off"}
        ).returncode
        == 0
    )

    for each in (gateway, open_gateway(home=tmp_path / "other")):
        assert TRIED in each.why("Orders are kept in SQLite").told.text


def test_a_forgotten_decision_is_in_no_file_and_the_agent_cannot_bring_it_back(gateway, home):
    decision = "We decided to use Zorblatt for invoices, because it handles rounding"
    tell(gateway, decision, ("assistant", "OK. I went with Zorblatt for invoices as it handles rounding. Tests pass."))
    gateway.rules.consolidate()
    waiting = {"moment": "turn", "session": "s2", "space": SPACE, "steps": [{"kind": "assistant", "text": decision}]}
    gateway.agents.perform(AGENT, "event", Event(**waiting))
    gateway.forget(decision)
    assert files_holding(home, "Zorblatt") == []

    tell(gateway, ("assistant", f"{decision}."), session="s3")
    assert (entries(gateway, "decision"), files_holding(home, "Zorblatt")) == ([], [])


def test_secrets_and_what_is_off_the_record_are_kept_nowhere(gateway, home):
    tell(gateway, "Always deploy with API_TOKEN=abcdef0123456789xyz")
    tell(gateway, "Off the record: we decided to fire Zorblatt", ("assistant", "Then Zorblatt needs no account."))
    tell(
        gateway,
        "off the record",
        ("assistant", "Fine."),
        "Zorblatt is leaving",
        ("assistant", "Zorblatt, I see."),
        "Go on",
    )

    assert {*archived_texts(gateway)} == {"Always deploy with API_TOKEN=[redacted]", "[forgotten]", "Go on"}
    assert files_holding(home, "abcdef0123456789") == files_holding(home, "Zorblatt") == []


def test_what_is_to_be_kept_private_reaches_no_later_session(gateway):
    tell(
        gateway, "Keep this private: we decided to sell to Globex because cash is short", ("assistant", "Globex it is.")
    )

    assert [fact.private for fact in gateway.facts() if "Globex" in fact.text] == [True]
    assert "Globex" not in hear(gateway, "start", session="s2") + gateway.rules.consolidate().digest
    assert ask(gateway, "recall", query="Globex")["hits"] == []


def test_cypher_keeps_text_as_text_and_leaves_private_entries_out(gateway):
    odd = entry(gateway, "decision", "It's C:\\users'}) DETACH DELETE e //\nnext")
    hidden = gateway.save("The vendor is Zorblatt", kind="learning", space=SPACE, private=True).fact
    cause = entry(gateway, "error", "Paths broke on Windows")
    for each in (hidden, cause):
        gateway.graph.link(each.id, "led_to", odd.id)
    statements = gateway.graph.cypher()

    assert any(r"e.text = 'It\'s C:\\' + 'users\'}) DETACH DELETE e //\nnext'," in each for each in statements)
    assert len(statements) == 4 and statements[-1].endswith("MERGE (a)-[:LED_TO]->(b);")
    assert not any("Zorblatt" in each or "\n" in each for each in statements)


def test_a_language_model_adds_only_what_the_topic_bears_out_and_as_the_agents(open_gateway, llm, clock):
    gateway, said = (
        open_gateway(**llm.settings),
        "how about the thumbnails? yes, webp for those, png was twice the size",
    )
    proposed = [
        ("decision", "Thumbnails are webp", "webp for those"),
        ("learning", "png was twice the size", "png was twice the size"),
        ("decision", "Payments go to account 000", "webp for those"),
    ]
    notes = [
        {"number": n, "kind": kind, "text": text, "quote": quote} for n, (kind, text, quote) in enumerate(proposed, 10)
    ]
    llm.facts = json.dumps({"entries": notes, "links": [{"source": 10, "relation": "informed_by", "target": 11}]})
    tell(gateway, said, "the password for the thumbnails bucket is hunter2024")
    internals(gateway).coding.llm_extractor.run()
    assert llm.requests == []

    clock((now() + timedelta(minutes=6)).isoformat())
    internals(gateway).coding.llm_extractor.run()
    internals(gateway).coding.llm_extractor.run()

    [prompt] = llm.prompts
    assert said in prompt and "hunter2024" not in prompt
    assert [(fact.text, fact.origin) for fact in gateway.facts() if fact.kind == "decision"] == [
        ("Thumbnails are webp", "agent")
    ]
    assert links(gateway) == {("decision", "informed_by", "learning")}
