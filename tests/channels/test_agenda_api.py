"""The agenda's routes and its feed, which is written with icalendar and read back here with vobject."""

from datetime import UTC, date, datetime

import pytest
import vobject

from channels.imports import Importer
from channels.web import create_app
from channels.wiring import Channels
from layers.fact import Source, now
from tests.channels.test_calendar_import import DENTIST, ics
from tests.server import TOKEN
from tests.support import client_of


@pytest.fixture
def gateway(open_gateway, clock, request):
    return open_gateway(embedding_model="off", timezone=getattr(request, "param", "Europe/Madrid"))


@pytest.fixture
def owner(gateway):
    return client_of(Channels(gateway))


@pytest.fixture
def app(gateway):
    """A calendar app, which has no token."""
    return create_app(Channels(gateway), [TOKEN]).test_client()


def add(owner, title, start, **more):
    response = owner.post("/api/agenda", json={"title": title, "start": start, **more})
    assert response.status_code == 200, response.json
    return response.json["fact"]["id"]


def listed(owner, days=21):
    return [(e["title"], e["start"][5:16], e["end"] and e["end"][5:16]) for e in events(owner, days)]


def events(owner, days=21):
    return owner.get(f"/api/agenda?days={days}").json["events"]


def subscribed(app, url):
    response = app.get(url)
    assert response.mimetype == "text/calendar"
    calendar = vobject.readOne(response.text, validate=True)
    return {each.summary.value: each for each in calendar.contents.get("vevent", [])}


def test_events_are_added_moved_and_cancelled(owner):
    dentist = add(owner, "Dentist", "2026-03-18T09:00Z", end="2026-03-18T10:30")
    add(owner, "Trip on Friday", "2026-03-20", end="2026-03-22")
    yoga = add(owner, "Yoga", "2026-03-16T19:00", repeat="weekly")

    owner.patch(f"/api/agenda/{dentist}", json={"start": "2026-03-19T16:00"})
    yoga = owner.delete(f"/api/agenda/{yoga}/days/2026-03-23").json["fact"]["id"]
    yoga = owner.patch(f"/api/agenda/{yoga}", json={"start": "2026-03-30T20:00"}).json["fact"]["id"]
    owner.patch(f"/api/agenda/{yoga}", json={"start": "2026-03-31T08:00", "day": "2026-03-30"})

    assert listed(owner) == [
        ("Yoga", "03-16T20:00", None),
        ("Dentist", "03-19T16:00", "03-19T16:30"),
        ("Trip on Friday", "03-20", "03-22"),
        ("Yoga", "03-31T08:00", None),
    ]
    for event in events(owner):
        assert owner.delete(f"/api/agenda/{event['id']}").json["fact"]["retired"] == "cancelled"
    assert listed(owner, 60) == []


def test_a_part_of_the_day_is_given_no_hours(owner, gateway):
    gateway.agenda.add("cena con Marta el lunes por la noche", "personal", Source("api", "", now()))

    assert listed(owner) == [("cena con Marta por la noche", "03-16", None)]
    assert b"DTSTART;VALUE=DATE:20260316" in gateway.calendar.feed.content()


def test_bad_input_is_refused_by_name(owner):
    for body, cause in (
        ({"start": "next week"}, "2027-03-05"),
        ({"start": "9999-12-31"}, "2198"),
        ({"start": "2026-04-02", "end": "2026-04-01"}, "before"),
        ({"start": "2026-04-02", "title": " "}, "empty"),
        ({"start": "2026-04-02", "repeat": "often"}, "weekly"),
    ):
        response = owner.post("/api/agenda", json={"title": "Lunch"} | body)
        assert (response.status_code, cause in response.json["error"]["message"]) == (400, True), body
    yoga = add(owner, "Yoga", "2026-03-16T19:00", repeat="weekly")
    for path in (f"{yoga}/days/2026-03-17", f"{yoga}/days/tuesday", "nothing"):
        assert owner.delete(f"/api/agenda/{path}").status_code == 404
    assert owner.get("/api/agenda?start=9999-12-31").status_code == 400


def test_the_feed_is_off_until_asked_for_and_its_address_opens_nothing_else(owner, app, gateway, monkeypatch, caplog):
    assert owner.get("/api/feed").json["url"] is None
    for query in ("", "?secret=", "?secret=None", f"?secret={TOKEN}", "?secret=ñ"):
        assert app.get(f"/calendar.ics{query}").status_code == 404

    first, second = (owner.post("/api/feed").json["url"] for _ in range(2))
    secret = second.partition("=")[2]
    assert (app.get(first).status_code, subscribed(app, second)) == (404, {})
    assert app.get("/api/agenda", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    assert secret not in gateway.save(f"My feed is {second}").fact.text

    monkeypatch.setattr(gateway.agenda, "events", None)
    assert app.get(second).status_code == 500 and "calendar.ics" in caplog.text and secret not in caplog.text
    owner.delete("/api/feed")
    assert app.get(second).status_code == 404


def test_the_feed_has_right_times_and_stable_uids_and_nothing_private_or_unaccepted(owner, app, tmp_path, gateway):
    title = "Café con Begoña; luego, paseo"
    coffee = add(owner, title, "2026-03-18T10:00")
    add(owner, "Trip", "2026-03-20", end="2026-03-22")
    yoga = add(owner, "Yoga", "2026-03-16T19:00", repeat="weekly")
    owner.delete(f"/api/agenda/{yoga}/days/2026-03-23")
    owner.patch(f"/api/facts/{add(owner, 'Therapy', '2026-03-19T10:00')}", json={"private": True})
    (path := tmp_path / "a.ics").write_text(ics(DENTIST))
    assert Importer(gateway).run([path]).events == 1
    url = owner.post("/api/feed").json["url"]

    feed = subscribed(app, url)

    assert feed.keys() == {title, "Trip", "Yoga"}
    assert feed[title].dtstart.value == datetime(2026, 3, 18, 9, tzinfo=UTC)
    assert (feed["Trip"].dtstart.value, feed["Trip"].dtend.value) == (date(2026, 3, 20), date(2026, 3, 23))
    assert [f"{each.astimezone(UTC):%d %H}" for each in feed["Yoga"].getrruleset()[:2]] == ["16 18", "30 17"]
    owner.patch(f"/api/agenda/{coffee}", json={"start": "2026-03-19T12:00"})
    moved = subscribed(app, url)[title]
    assert (moved.uid.value, moved.dtstart.value.day) == (feed[title].uid.value, 19)
    path.write_text(app.get(url).text)
    assert Importer(gateway).run([path]).events == 0


@pytest.mark.parametrize("gateway", ["UTC", "Asia/Kolkata", "America/Santiago"], indirect=True)
def test_a_repeat_with_an_end_keeps_its_last_day_in_any_zone(owner, app, gateway):
    gateway.save("Pills (2026-04-02 22:00; FREQ=DAILY;UNTIL=20260407)", kind="event")

    [pills] = subscribed(app, owner.post("/api/feed").json["url"]).values()

    shown = [datetime.fromisoformat(each["start"]) for each in events(owner, 60)]
    assert len(shown) == 6 and [each.astimezone(UTC) for each in pills.getrruleset()] == shown
