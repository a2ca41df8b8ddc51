"""The morning summary. The clock starts at 02:30 on Sunday 15 March 2026 in Madrid."""

import pytest

from channels.wiring import Channels
from gateway.nlp.lists.names import TASKS
from tests.internals import internals
from tests.support import client_of, files_holding, say


@pytest.fixture
def gateway(open_gateway, clock):
    return open_gateway(timezone="Europe/Madrid")


@pytest.fixture
def owner(gateway):
    return client_of(Channels(gateway))


@pytest.fixture
def texted_at(gateway, clock):
    """Moves the clock, and returns the summaries that are then texted."""
    sent = []
    gateway.outbox.add("sms", lambda message: sent.append(message) or "sent")

    def texted_at(moment):
        clock(f"2026-03-{moment}+01:00")
        sent.clear()
        internals(gateway).dispatcher.run()
        return [each.text for each in sent if "Reminder:" not in each.text]

    return texted_at


def test_it_gives_the_day_once_without_what_is_private_and_forgetting_scrubs_it(gateway, owner, texted_at, home):
    def add(title, start):
        return owner.post("/api/agenda", json={"title": title, "start": start}).json["fact"]["id"]

    dentist = add("Orthodontist", "2026-03-16T09:30")
    add("Flight", "2026-03-17T09:30")
    owner.patch(f"/api/facts/{add('Therapy', '2026-03-16T12:00')}", json={"private": True})
    say(gateway, "Remind me tomorrow at 6pm to take the bins out")
    for task, when in (("renew passport", "today"), ("send the invoice", "tomorrow")):
        internals(gateway).lists.add(None, TASKS, [task], when=when)
    assert say(gateway, "Send me my agenda every morning at 7", "sms").actions == ["summary.on"]

    assert texted_at("16T06:59") == []  # Sunday's was missed, and is not sent on Monday
    [summary] = texted_at("16T07:00")
    assert summary.startswith("Your day. Monday 16 March: 09:30 Orthodontist;") and "Therapy" not in summary
    assert [each for each in ("take the bins out", "send the invoice", "renew passport") if each not in summary] == []
    assert owner.put("/api/summary", json={"time": "08:00"}).json["summary"]["channel"] == "sms"
    assert texted_at("16T08:01") == []
    gateway.forget_id(dentist)
    assert files_holding(home, "Orthodontist") == []
    assert "09:30 Flight" in texted_at("17T15:00")[0]


def test_it_is_turned_on_moved_turned_off_and_undone_in_spanish(gateway, owner, texted_at):
    def hour_after(text):
        say(gateway, text, "sms")
        return (owner.get("/api/summary").json["summary"] or {}).get("time")

    assert hour_after("Mándame un resumen de mi agenda cada mañana a las 6") == "06:00"
    assert hour_after("Envíame el resumen diario a las 8 de la mañana") == "08:00"
    assert hour_after("Deja de enviarme el resumen de la mañana") is None
    assert hour_after("deshacer") == "08:00"
    assert texted_at("15T08:00") == ["Tu día. Hoy no tienes nada previsto."]
    assert owner.delete("/api/summary").json == {"summary": None}
    assert texted_at("16T08:00") == [] and gateway.facts() == []
