"""An edit changes what it names and nothing else, by any way in. None of this needs a model."""

from dataclasses import replace

import pytest

from channels.wiring import Channels
from tests.internals import internals
from tests.support import client_of, edit, files_holding, memory_file, remove_lines, texts


@pytest.fixture
def gateway(open_gateway):
    return open_gateway(embedding_model="off")


@pytest.fixture
def owner(gateway):
    return client_of(Channels(gateway))


@pytest.fixture(params=["api", "file"])
def reword(request, gateway):
    def reword(fact, text):
        if request.param == "api":
            return gateway.editor.change(fact.id, text=text).fact
        edit(memory_file(gateway), fact.text, text)
        return next(each for each in gateway.facts() if each.text == text)

    return reword


@pytest.fixture
def conflict(gateway):
    older, newer = (gateway.save(text).fact for text in ("The shed is blue", "Ana painted it green"))
    internals(gateway).store.commit([replace(newer, doubts=older.id)])
    return gateway.conflicts()[0]


def open_conflicts(gateway):
    return [{"newer": each.newer.text, "older": each.older.text} for each in gateway.conflicts()]


def test_an_edit_keeps_the_channel_the_pin_and_the_tags(gateway, reword):
    fact = gateway.save("My bike is a Kestrel", channel="sms", pinned=True, tags=["wheels"]).fact

    edited = reword(fact, "My bike is a Merlin")

    assert (edited.pinned, edited.tags, edited.sources[0].channel) == (True, fact.tags, "sms")
    assert texts(gateway.browse(channel="sms").facts) == ["My bike is a Merlin"]


def test_an_earlier_wording_can_be_forgotten_alone(gateway, home):
    fact = gateway.save("My bike is a Kestrel", channel="sms").fact
    gateway.editor.change(fact.id, text="My bike is a Merlin")

    gateway.forget_id(fact.id)

    assert (texts(gateway.facts()), files_holding(home, "Kestrel")) == (["My bike is a Merlin"], [])


@pytest.mark.parametrize("side", ["newer", "older"])
def test_a_conflict_stays_open_through_an_edit_and_its_reversal(gateway, conflict, reword, side):
    [before] = open_conflicts(gateway)

    reword(getattr(conflict, side), "It has a new colour")
    assert open_conflicts(gateway) == [before | {side: "It has a new colour"}]

    gateway.editor.restore(gateway.facts(retired=True)[0].id)
    assert open_conflicts(gateway) == [before]

    gateway.editor.undo(getattr(gateway.conflicts()[0], side).id)
    assert open_conflicts(gateway) == [before | {side: "It has a new colour"}]


@pytest.mark.parametrize("state", ["draft", "confirmed", "permanent", "archived"])
def test_a_rule_keeps_its_state(gateway, state):
    rule = gateway.save("Use pnpm, not npm", kind="rule", space="shop").fact
    gateway.rules.set_state(rule.id, "draft")
    worded = gateway.editor.change(rule.id, text="Use pnpm, never npm").fact
    gateway.rules.set_state(worded.id, state)

    assert gateway.editor.change(worded.id, tags=["tools"]).fact.rule_state == state
    assert gateway.editor.change(worded.id, tags=["archived"], text="Use yarn").fact.rule_state == state
    assert gateway.editor.restore(rule.id).fact.rule_state == state


@pytest.mark.parametrize("pinned", [True, False])
def test_an_earlier_wording_comes_back_with_the_present_pin_and_channel(gateway, reword, pinned):
    edited = reword(gateway.save("My bike is a Kestrel", channel="sms", pinned=not pinned).fact, "My bike is a Merlin")
    gateway.editor.change(edited.id, pinned=pinned, tags=["wheels"])

    gateway.editor.restore(gateway.facts(retired=True)[0].id)

    [fact] = gateway.facts()
    assert (fact.text, fact.pinned, fact.sources[0].channel) == ("My bike is a Kestrel", pinned, "sms")
    assert "wheels" in fact.tags


def test_an_earlier_wording_of_a_replaced_fact_does_not_end_what_replaced_it(gateway):
    typo = gateway.save("I live in Leds").fact
    gateway.editor.change(typo.id, text="I live in Leeds")
    gateway.save("I live in Porto")

    gateway.editor.restore(typo.id)

    assert open_conflicts(gateway) == [{"newer": "I live in Porto", "older": "I live in Leds"}]


def test_a_stale_edit_changes_only_what_its_author_changed(gateway, owner, reword):
    fact = gateway.save("The shed is blue", tags=["garden", "old"]).fact
    seen = {"text": fact.text, "tags": fact.tags}
    gateway.editor.change(reword(fact, "The shed is green").id, tags=["garden", "old", "paint"])

    owner.patch(f"/api/facts/{fact.id}", json={"text": fact.text, "tags": ["garden", "wood"], "seen": seen})

    assert [(each.text, each.tags) for each in gateway.facts()] == [("The shed is green", ("garden", "paint", "wood"))]


def test_a_wording_changed_on_both_sides_is_refused_unless_they_agree(gateway, owner, reword):
    fact = gateway.save("The shed is blue").fact
    reword(fact, "The shed is green")
    change = {"tags": ["wood"], "seen": {"text": fact.text, "tags": fact.tags}}

    refused = owner.patch(f"/api/facts/{fact.id}", json=change | {"text": "The shed is red"})

    assert (refused.status_code, refused.json["error"]["code"]) == (409, "edit_conflict")
    assert [(each.text, "wood" in each.tags) for each in gateway.facts()] == [("The shed is green", False)]
    assert owner.patch(f"/api/facts/{fact.id}", json=change | {"text": "The shed is green"}).status_code == 200


def test_a_verdict_on_a_bulk_removal_covers_only_the_facts_that_were_shown(gateway, owner):
    ids = [gateway.save(f"Crate A{number} holds tools").fact.id for number in range(6)]
    remove_lines(memory_file(gateway), *ids[:5])

    owner.post("/api/review", json={"keep": False, "ids": ids[:2]})

    assert [fact.id for fact in gateway.facts() if fact.held] == ids[2:5]
