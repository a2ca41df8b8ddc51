"""The agenda of a household. Luis is in New York and the others in Madrid. It is Wednesday 3 March 2027."""

import pytest

from channels.imports import Importer
from tests.household import Family
from tests.internals import internals


@pytest.fixture
def family(open_gateway, clock):
    clock("2027-03-03T10:00+01:00")
    family = Family(open_gateway(timezone="Europe/Madrid"))
    family.luis.http.patch("/api/me", json={"timezone": "America/New_York"})
    return family


def events(person, **query):
    return [(each["title"], each["start"], each["by"]) for each in person.get("agenda", **query)["events"]]


def dues(person):
    return [each["due"] for each in person.get("reminders")["reminders"]]


def test_an_event_is_at_one_instant_and_a_day_stays_a_day(family, clock):
    family.ana.say("put the dentist on the calendar on Friday at 5pm", "household")
    family.ana.post("agenda", title="School trip", start="2027-03-05", space="household")
    family.ana.say("my birthday is 6 March", "household")
    family.ana.http.patch("/api/me", json={"timezone": "Europe/London"})
    clock("2027-03-05T22:00-05:00")
    internals(family.ana.gateway).saver.expire()

    assert events(family.luis, days=2) == [
        ("School trip", "2027-03-05", "Ana"),
        ("dentist", "2027-03-05T11:00-05:00", "Ana"),
        ("Ana's birthday", "2027-03-06", "Ana"),
    ]
    assert ("dentist", "2027-03-05T16:00+00:00", "Ana") in events(family.ana, start="2027-03-05")


def test_a_members_name_is_not_read_as_a_day(family):
    family.ana.http.patch("/api/me", json={"name": "Domingo"})
    family.ana.say("tengo dentista el viernes a las 5", "household")

    assert events(family.owner) == [("Domingo tiene dentista", "2027-03-05T17:00+01:00", "Domingo")]


def test_a_repeat_keeps_its_authors_clock_whoever_changes_it(family):
    added = family.ana.post("agenda", title="Piano", start="2027-03-09T18:00", repeat="weekly", space="household")
    family.luis.http.delete(f"/api/agenda/{added['fact']['id']}/days/2027-03-23")
    assert [start[5:16] for _, start, _ in events(family.luis, days=28)] == [
        "03-09T12:00",
        "03-16T13:00",
        "03-30T12:00",
    ]

    family.luis.say("move piano to 1pm")

    assert {start[11:16] for _, start, _ in events(family.ana, days=28)} == {"19:00"}


def test_answers_the_summary_and_the_feed_cover_what_each_may_see(family, clock):
    family.ana.post("agenda", title="Plumber", start="2027-03-04T16:00", space="household")
    family.ana.post("agenda", title="Lawyer", start="2027-03-04T17:00")
    family.luis.post("agenda", title="Gym", start="2027-03-04T18:00")
    family.luis.http.patch("/api/me", json={"language": "es"})
    family.luis.http.put("/api/summary", json={"time": "03:00"})
    feeds = {each.name: family.client().get(each.post("feed")["url"]).text for each in (family.luis, family.tom)}

    for space in (None, "personal"):
        assert family.luis.say("what's on tomorrow?", space)["reply"].endswith(": 10:00 Plumber (Ana); 18:00 Gym.")
    assert "SUMMARY:Plumber (Ana)" in feeds["Luis"] and "DTSTART:20270304T150000Z" in feeds["Luis"]
    assert "Lawyer" not in feeds["Luis"] and "VEVENT" not in feeds["Tom"]
    clock("2027-03-04T03:00:05-05:00")
    internals(family.luis.gateway).dispatcher.run()
    summary = internals(family.luis.gateway).store.latest_messages(1)[0].text
    assert summary == "Tu día. Jueves 4 de marzo: 10:00 Plumber (Ana); 18:00 Gym."


def test_a_writer_moves_and_cancels_and_the_others_reminders_follow(family):
    family.ana.say("put the dentist on the family calendar Friday at 5")
    family.marta.say("remind me an hour before the dentist")
    family.owner.say("remind Tom to leave an hour before the dentist")

    assert "Ana had added it" in family.luis.say("move the dentist to 2pm")["reply"]
    assert events(family.ana)[0][1] == "2027-03-05T20:00+01:00"
    assert dues(family.marta) == dues(family.owner) == dues(family.tom) == ["2027-03-05T18:00:00Z"]
    family.luis.say("undo")
    assert dues(family.marta) == ["2027-03-05T15:00:00Z"]

    assert "Ana had added it" in family.luis.say("cancel the dentist")["reply"]
    internals(family.owner.gateway).dispatcher.run()
    assert events(family.ana) == dues(family.owner) == dues(family.tom) == []


def test_what_a_member_says_of_their_own_plans_changes_nobody_elses(family):
    family.ana.post("agenda", title="my dentist", start="2027-03-05T17:00", space="household")
    family.ana.post("agenda", title="yoga", start="2027-03-05T19:00", space="household")
    before = events(family.ana)

    for text in ("cancel my dentist", "move my dentist to 3pm", "clear my Friday", "I'm not going to yoga"):
        family.luis.say(text)
        assert events(family.ana) == before, text


def test_a_reader_is_refused_as_for_an_event_that_does_not_exist(family):
    event = family.ana.post("agenda", title="Dentist", start="2027-03-05T17:00", space="household")["fact"]["id"]
    http = family.marta.http

    for send in (
        http.delete,
        lambda url: http.patch(url, json={"start": "2027-03-06"}),
        lambda url: http.patch(url, json={}),
    ):
        refused, missing = send(f"/api/agenda/{event}"), send("/api/agenda/nothing")
        assert (refused.status_code, refused.json) == (404, missing.json)
    for text in ("move the dentist to 6pm", "cancel the dentist"):
        assert family.marta.say(text)["reply"] == "You can only read household, so I changed nothing there."
    assert events(family.ana) == [("Dentist", "2027-03-05T17:00+01:00", "Ana")]


def test_a_calendar_imported_into_a_shared_space_is_shared(family, tmp_path):
    event = "BEGIN:VEVENT\nUID:1\nSUMMARY:Match\nDTSTART:20270306T100000Z\nEND:VEVENT"
    (tmp_path / "club.ics").write_text(f"BEGIN:VCALENDAR\nVERSION:2.0\n{event}\nEND:VCALENDAR\n")

    Importer(family.luis.gateway, space="household").run([tmp_path / "club.ics"])

    assert events(family.ana) == [("Match", "2027-03-06T11:00+01:00", "Luis")]
    assert "Match (Luis)" in family.client().get(family.ana.post("feed")["url"]).text


def test_nothing_that_a_member_says_changes_anothers_zone(family):
    family.ana.say("my time zone is Tokyo", "household")
    family.ana.save("we are on Sydney time", "household")

    assert "Madrid time (CET), as for the rest" in family.marta.say("what is my time zone?", "household")["reply"]
    assert [each.get("agenda")["timezone"] for each in (family.ana, family.owner)] == ["Asia/Tokyo", "Europe/Madrid"]
