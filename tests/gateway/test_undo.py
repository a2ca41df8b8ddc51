"""Undo takes back the last change, whatever was said since."""

import pytest

from gateway.chat import undo
from gateway.nlp.messages.forget_requests import requests_in
from tests.support import files_holding, say, texts


@pytest.fixture
def moved(gateway):
    for text in ("remember I live in York", "remember I moved to Bristol"):
        say(gateway, text)
    return gateway


@pytest.mark.parametrize(
    ("text", "is_undo"),
    [
        *[(each, True) for each in ("Undo!", "no that's wrong, undo", "can u undo the last change pls", "deshazlo")],
        *[(each, False) for each in ("I can't undo the knot", "undo the top button first", "deshacer la maleta")],
    ],
)
def test_reading_an_undo(text, is_undo):
    assert requests_in(text).undo == is_undo


def test_it_reaches_past_questions_small_talk_and_a_restart(moved, open_gateway, monkeypatch):
    monkeypatch.setattr(undo, "PAGE", 3)
    for text in ("Where do I live?", "thanks", "who is my dentist?"):
        say(moved, text)
    moved.close()

    reply = say(gateway := open_gateway(), "undo", "cli")

    assert reply.text == 'Undone: I took back "I moved to Bristol". True again: "I live in York".'
    assert texts(gateway.facts()) == ["I live in York"]


def test_a_second_undo_steps_back_but_not_to_another_day(clock, gateway):
    say(gateway, "remember I am allergic to latex")
    clock("2026-03-20T10:00:00Z")
    for text in ("remember I drink rooibos", "remember my cat is called Miso", "undo", "undo"):
        say(gateway, text)

    assert say(gateway, "undo").text == "There is nothing to undo."
    assert texts(gateway.facts()) == ["I am allergic to latex"]


def test_it_takes_back_all_that_the_message_did(clock, gateway):
    say(gateway, "Remember I drink rooibos. Remember my cat is called Miso. Remind me tomorrow at 9 to call Ana")
    for text in ("no, make it 10", "what do I drink?", "undo"):
        say(gateway, text)
    assert [each.due.hour for each in gateway.reminders.coming()] == [9]

    for text in ("undo", "undo"):
        say(gateway, text)

    assert gateway.facts() == gateway.reminders.coming() == []


@pytest.mark.parametrize(
    ("between", "request_"),
    [("forget my locker", "undo"), ("remember my locker is 212", "undo"), ("Where do I live?", "scratch that")],
)
def test_it_does_not_reach_past_what_it_was_meant_for(moved, between, request_):
    moved.save("my locker is 212")
    say(moved, between)

    assert "Undone" not in say(moved, request_).text
    assert "I moved to Bristol" in texts(moved.facts())


def test_a_change_that_was_edited_since_is_left_and_so_is_the_one_before(gateway):
    say(gateway, "remember I drink rooibos")
    gateway.editor.change(say(gateway, "remember my locker is 212").saved[0].id, text="my locker is 213")

    assert say(gateway, "undo").text == "There is nothing to undo."
    assert len(gateway.facts()) == 2


def test_it_keeps_to_its_space_and_thread(gateway):
    say(gateway, "remember I drink rooibos", thread="a")
    say(gateway, "remember my locker is 212", thread="b")
    say(gateway, "remember the hero is called Ivo", space="novel")

    assert "rooibos" in say(gateway, "undo", thread="a").text
    assert "locker" in say(gateway, "undo", "sms").text


def test_a_partial_replacement_is_undone_whole(gateway, readings):
    both, correction = "Mateo is allergic to peanuts and amoxicillin", "Mateo is not allergic to amoxicillin after all"
    readings.pair(both, correction, "replaces")
    for text in (f"remember {both}", f"remember {correction}", "thanks", "undo"):
        say(gateway, text)

    assert texts(gateway.facts()) == [both]


def test_a_version_that_was_undone_is_forgotten_with_the_fact(moved, home):
    say(moved, "undo")

    moved.forget("where I live")

    assert files_holding(home, "bristol") == []
