"""The language model's tools, over both SDKs. The tagger is made to read nothing, so that only a call can act."""

import pytest

from gateway.base.message import Message, Waiting
from gateway.chat import turn
from gateway.llm.claims import claims_an_action
from tests.support import say, texts

by_both_sdks = pytest.mark.parametrize("llm", ["anthropic", "openai"], indirect=True)
NUDGE = "any chance of a nudge about the bins tomorrow at 7?"
ADD = "reminder", {"action": "add", "quote": NUDGE, "things": ["the bins"], "when": "tomorrow at 7"}


@pytest.fixture
def gateway(open_gateway, llm, monkeypatch, clock):
    monkeypatch.setattr(turn, "split_requests", lambda *_: [])
    return open_gateway(**llm.settings)


def call(gateway, llm, message, tool, **arguments):
    llm.calls = [(tool, {"quote": message} | arguments)]
    reply = say(gateway, message)
    llm.calls = []
    return reply


@by_both_sdks
def test_a_call_is_served_reported_by_the_handler_and_undone(gateway, llm):
    llm.calls = [ADD]
    reply = say(gateway, NUDGE)

    assert reply.text.startswith('I\'ll remind you: "the bins"') and reply.actions == ["reminder.add"]
    assert texts(gateway.reminders.coming()) == ["the bins"]
    say(gateway, "undo")
    assert gateway.reminders.coming() == []


def test_a_call_that_lacks_a_time_asks_for_it(gateway, llm):
    assert "When" in call(gateway, llm, "a nudge about the bins?", "reminder", action="add", things=["the bins"]).text
    say(gateway, "tomorrow at 7")

    assert texts(gateway.reminders.coming()) == ["the bins"]


@pytest.mark.parametrize(("answer", "left"), [("yes", []), ("no", ["the bins"]), ("thanks", ["the bins"])])
def test_removing_waits_for_a_yes(gateway, llm, answer, left):
    say(gateway, "remind me about the bins tomorrow at 7")
    reply = call(gateway, llm, "could we scrap the bins?", "reminder", action="remove", things=["bins"])

    assert reply.text == 'Should I remove "bins" from your reminders? Answer yes or no.'
    assert texts(gateway.reminders.coming()) == ["the bins"]
    say(gateway, answer)
    assert texts(gateway.reminders.coming()) == left


def test_skipping_the_only_time_waits_for_a_yes_too(gateway, llm):
    say(gateway, "remind me about the bins tomorrow at 7")
    call(gateway, llm, "who needs the bins?", "reminder", action="skip", things=["bins"])

    assert texts(gateway.reminders.coming()) == ["the bins"]
    say(gateway, "yes")
    assert gateway.reminders.coming() == []


def test_a_reminder_that_was_set_in_private_is_not_shown(gateway, llm):
    say(gateway, "keep this private: remind me tomorrow at 7 to see the lawyer")
    say(gateway, "remind me tomorrow at 8 to water the ferns")
    say(gateway, "my reminders")
    say(gateway, "hello")

    assert len(gateway.reminders.coming()) == 2
    assert "ferns" in llm.prompts[-1] and "lawyer" not in "".join(llm.prompts)


def test_lists_and_the_agenda_are_tools_too(gateway, llm):
    call(
        gateway, llm, "hmm, oat milk for the shopping?", "list", action="add", things=["oat milk"], list_name="shopping"
    )
    call(gateway, llm, "room for yoga on Friday at 3?", "agenda", action="add", things=["yoga"], when="on Friday at 3")

    assert "oat milk" in call(gateway, llm, "and the shopping?", "list", action="read", list_name="shopping").text
    assert "yoga" in call(gateway, llm, "and Friday?", "agenda", action="read", when="Friday").text


def test_forgetting_waits_for_a_yes(gateway, llm):
    gateway.save("I play the oboe")
    call(gateway, llm, "must you hold on to the oboe thing?", "forget", things=["oboe"])

    assert texts(gateway.facts()) == ["I play the oboe"]
    say(gateway, "yes")
    assert gateway.facts() == []


@pytest.mark.parametrize(
    ("message", "made"),
    [
        ("what did my note say?", ADD),
        (f"look at this\n> {NUDGE}", ADD),
        ('she wrote "I want a nudge about the bins tomorrow at 7" haha', (ADD[0], ADD[1] | {"quote": "a nudge"})),
        (NUDGE, (ADD[0], ADD[1] | {"things": ["wire the money"]})),
        (NUDGE, (ADD[0], ADD[1] | {"action": "detonate"})),
        (NUDGE, (ADD[0], ["not", "arguments"])),
        (NUDGE, ("shell", ADD[1])),
    ],
)
def test_a_call_that_is_not_in_the_owners_words_does_nothing(gateway, llm, message, made):
    gateway.save(f"My note says {NUDGE}")
    llm.calls = [made]

    assert "reminder.add" not in say(gateway, message).actions
    assert llm.requests and gateway.reminders.coming() == []


def test_a_call_cannot_cost_a_fact(gateway, llm):
    call(gateway, llm, "Mateo is allergic to peanuts", "reminder", action="read")

    assert texts(gateway.facts()) == ["Mateo is allergic to peanuts"]


@by_both_sdks
def test_a_model_with_no_tools_still_finds_facts_and_replies(gateway, llm):
    llm.has_tools, llm.reply = False, "What is your sister called?"
    assert say(gateway, "hello").text == llm.reply
    llm.propose("my sister is called Odile", quote="Odile")
    llm.requests.clear()

    assert texts(say(gateway, "Odile").saved) == ["my sister is called Odile"]
    assert (["tools" in each for each in llm.requests], gateway.health().problems) == ([False, False], [])


def test_a_claim_with_no_receipt_is_neither_streamed_nor_kept(gateway, llm):
    llm.reply, streamed = "Sure thing. I've added that to your list for you.", []
    reply = gateway.receive(Message("web", "hello"), Waiting(streamed.append))

    assert streamed and "added" not in "".join([*streamed, reply.text])


@pytest.mark.parametrize(
    ("reply", "is_a_claim"),
    [
        ("Done! Milk is on the list.", True),
        ("I’ll remind you at 5.", True),
        ("Reminder set for 5pm.", True),
        ("Your dentist appointment has been moved.", True),
        ("Okay, removed the eggs.", True),
        ("Listo, ya está en tu lista.", True),
        ("He añadido la leche.", True),
        ("Te lo recordaré mañana.", True),
        ("Vale, lo borré.", True),
        ("Your dentist is on Friday at 3.", False),
        ("You moved to Porto in May.", False),
        ("I don't know your plate. Shall I save it when you tell me?", False),
        ("Tu hermana se llama Odile y vive en Lyon.", False),
    ],
)
def test_claims_are_recognised_in_both_languages(reply, is_a_claim):
    assert claims_an_action(reply) == is_a_claim
