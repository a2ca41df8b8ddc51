"""Messages that arrive before the models are ready."""

import copy
import threading
import time

import pytest

from gateway.base.message import Details, Message, Waiting
from layers.threads import in_background
from tests.server import eventually
from tests.support import files_holding, say, texts


@pytest.fixture
def late(models):
    """The real models, which stay downloading until `finish` is called."""
    late, finished = copy.copy(models), threading.Event()

    def finish(state="ready"):
        late.state = state
        finished.set()

    late.state, late.wait, late.finish = "downloading", finished.wait, finish
    yield late
    finished.set()


def hurried(gateway, text, channel="web", **fields):
    return gateway.receive(Message(channel, text, **fields), Waiting(deadline=time.monotonic()))


def test_a_short_wait_ends_in_the_usual_reply(open_gateway, late):
    gateway = open_gateway(late)
    answering = in_background(lambda: say(gateway, "I drive a Kia"))
    eventually(lambda: gateway.history(5))
    assert gateway.facts() == []

    late.finish()

    assert (texts(answering.result(30).saved), len(gateway.history(5))) == (["I drive a Kia"], 2)


def test_after_a_long_wait_the_sender_is_told_and_the_replies_follow_in_order(open_gateway, late):
    gateway, sent = open_gateway(late), []
    gateway.outbox.add("email", lambda message: sent.append(message.text) or "sent")
    for text in ("Vivo en Leeds", "¿Dónde vivo?"):
        notice = hurried(gateway, text, "email", details=Details(envelope={"to": "me"}))
    assert (notice.text.startswith("Tengo tu mensaje"), gateway.facts()) == (True, [])

    late.finish()
    eventually(lambda: gateway.outbox.deliver("email") or len(sent) == 4)

    assert [("Tengo tu mensaje" in each, "Leeds" in each) for each in sent] == [(True, False)] * 2 + [(False, True)] * 2


def test_a_restart_loses_no_waiting_message_and_stores_none_that_was_off_the_record(open_gateway, late, home, clock):
    gateway = open_gateway(late)
    for text in ("I drive a Kia", "off the record", "I live in Zanzibar"):
        hurried(gateway, text)
    gateway.close()
    late.finish("failed")
    clock("2026-03-14T19:00-07:00")

    (gateway := open_gateway()).start()

    assert (texts(eventually(gateway.facts)), files_holding(home, "Zanzibar")) == (["I drive a Kia"], [])


def test_models_that_failed_are_not_waited_for_while_they_retry(open_gateway, late):
    late.problem = "The models could not be loaded."

    assert texts(hurried(open_gateway(late), "remember I drive a Kia").saved) == ["I drive a Kia"]


def test_what_is_forgotten_while_a_message_waits_is_not_acted_on(open_gateway, late, home):
    gateway, erased = open_gateway(late), Message("web", "remember I was born in Zanzibar", subject="Zanzibar")
    fact = gateway.save("I take sertraline").fact
    gateway.receive(erased, Waiting(deadline=time.monotonic()))
    hurried(gateway, "remind me tomorrow at 9 that I take sertraline", subject="I take sertraline")
    last = Message("web", "I drive a Kia")
    gateway.receive(last, Waiting(deadline=time.monotonic()))
    gateway.forget(erased.id)
    gateway.forget(fact.id)

    late.finish()
    eventually(lambda: last.reply_id in [each.id for each in gateway.history(20)])

    assert texts(gateway.facts()) == ["I drive a Kia"]
    assert files_holding(home, "Zanzibar") + files_holding(home, "sertraline") == []


@pytest.mark.parametrize(("channel", "opening"), [("sms", ""), ("web", "off the record, ")])
def test_a_message_that_cannot_be_answered_later_is_answered_by_keywords(open_gateway, late, channel, opening):
    gateway = open_gateway(late)
    gateway.save("My dentist is Dr Okafor")

    assert "Okafor" in hurried(gateway, f"{opening}who is my dentist?", channel).text


def test_after_a_restart_the_waiting_messages_come_first_and_leave_the_record_off(open_gateway, late, home):
    gateway = open_gateway(late)
    hurried(gateway, "back on the record, remember I drive a Kia")
    hurried(gateway, "off the record")
    gateway.close()
    late.finish("failed")

    (gateway := open_gateway()).start()

    assert "Kia" in say(gateway, "what do I drive?", thread="another").text
    assert hurried(gateway, "I live in Zanzibar").is_off_record
    assert files_holding(home, "Zanzibar") == []


def test_a_promised_reply_is_sent_although_notices_used_up_the_hourly_limit(open_gateway, late):
    gateway, sent = open_gateway(late, replies_per_hour=2), []
    gateway.outbox.add("email", lambda message: sent.append(message) or "sent")
    for text in ("I drive a Kia", "I live in Leeds"):
        hurried(gateway, text, "email", subject="Notes", details=Details(envelope={"to": "me"}))

    late.finish()
    eventually(lambda: gateway.outbox.deliver("email") or len(sent) == 4)

    assert [(each.subject, "Saved" in each.text) for each in sent] == [("Notes", False)] * 2 + [("Notes", True)] * 2
