"""Importing calendars and contacts. The clock stands on 14 March 2026, and the owner is in Madrid."""

import zipfile
from datetime import date

import pytest

from channels.imports import Importer
from channels.wiring import Channels
from tests.support import client_of, files_holding, found, memory_file, texts

STANDUP = """UID:standup
SUMMARY:Standup
DTSTART;TZID=America/New_York:20260302T090000
DTEND;TZID=America/New_York:20260302T091500
RRULE:FREQ=WEEKLY;BYDAY=MO;UNTIL=20260414T035959Z"""
DENTIST = "UID:dentist\nSUMMARY:Dentist\nDTSTART:20260318T143000Z\nDTEND:20260318T153000Z"
TRIP = "UID:trip\nSUMMARY:Viaje a Cádiz\nDTSTART;VALUE=DATE:20260320\nDTEND;VALUE=DATE:20260323"
CUSTOM_ZONE = """BEGIN:VTIMEZONE
TZID:{}
BEGIN:STANDARD
DTSTART:16011104T020000
RRULE:FREQ=YEARLY;BYDAY=1SU;BYMONTH=11
TZOFFSETFROM:-0700
TZOFFSETTO:-0800
END:STANDARD
BEGIN:DAYLIGHT
DTSTART:16010311T020000
RRULE:FREQ=YEARLY;BYDAY=2SU;BYMONTH=3
TZOFFSETFROM:-0800
TZOFFSETTO:-0700
END:DAYLIGHT
END:VTIMEZONE
"""
CONTACTS = """BEGIN:VCARD
VERSION:2.1
N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:N=C3=BA=C3=B1ez;In=C3=
=A9s;;;
TEL;CELL:+34 600 111 222
PHOTO;ENCODING=BASE64;JPEG:/9j/4AAQ
 SkZJRg

BDAY:1988-03-20
X-ANDROID-CUSTOM:vnd.android.cursor.item/contact_event;2015-03-21;1;;;;;
END:VCARD
BEGIN:VCARD
VERSION:3.0
FN:April May\\, Jr
BDAY;X-APPLE-OMIT-YEAR=1604:1604-03-22
item1.X-ABDATE;type=pref:2001-03-23
item1.X-ABLabel:_$!<Anniversary>!$_
item2.X-ABDATE:2001-03-24
item2.X-ABLabel:Graduation
END:VCARD
BEGIN:VCARD
VERSION:4.0
FN:Olu Bello
BDAY:--0229
ANNIVERSARY;VALUE=text:some spring
END:VCARD
"""


@pytest.fixture
def gateway(open_gateway, clock):
    return open_gateway(embedding_model="off", timezone="Europe/Madrid")


@pytest.fixture
def load(gateway, tmp_path):
    def load(content, name="home.ics", **options):
        (tmp_path / name).write_text(content, newline="\r\n")
        return Importer(gateway, **options).run([tmp_path / name])

    return load


@pytest.fixture
def owner(gateway):
    return client_of(Channels(gateway))


def ics(*events, head="X-WR-CALNAME:Home\n"):
    body = "".join(f"BEGIN:VEVENT\n{each}\nEND:VEVENT\n" for each in events)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{head}{body}END:VCALENDAR\n"


def agenda(gateway, first=date(2026, 3, 15), days=60):
    return [f"{each.start[5:16]} {each.title}" for each in gateway.calendar.listed(first, days, None)]


def id_of(gateway, title):
    return next(fact.id for fact in gateway.facts() if fact.text.startswith(title))


def changes(report):
    assert not report.failures
    return report.events, report.updated_events, report.removed_events


def test_a_repeat_follows_its_own_zone_with_its_moved_and_cancelled_occurrences(gateway, owner, load):
    occurrence = "UID:standup\nRECURRENCE-ID;TZID=America/New_York:{0}T090000\nDTSTART;TZID=America/New_York:{1}T110000"
    report = load(
        ics(
            occurrence.format("20260406", "20260407"),
            f"{STANDUP}\nEXDATE:20260323T130000Z",
            occurrence.format("20260413", "20260413") + "\nSTATUS:CANCELLED",
            f"{DENTIST}\nLOCATION:Calle Sol\\, 4\\nhttps://meet.example/x?pwd=abc",
            TRIP,
            "UID:old\nSUMMARY:Old\nDTSTART:20200101T100000Z",
        )
    )

    assert agenda(gateway) == [
        "03-16T14:00 Standup",
        "03-18T15:30 Dentist @ Calle Sol, 4",
        "03-20 Viaje a Cádiz",
        "03-30T15:00 Standup",
        "04-07T17:00 Standup",
    ]
    assert agenda(gateway, date(2026, 3, 22), 2) == ["03-20 Viaje a Cádiz"] and not agenda(
        gateway, date(2026, 3, 23), 1
    )
    assert "left out 1" in report.notes[0]
    assert owner.get("/api/review").json["unaccepted"] == [] and not any(fact.accepted for fact in gateway.facts())
    assert not memory_file(gateway).exists() or "Dentist" not in memory_file(gateway).read_text()


@pytest.mark.parametrize("name", ["Pacific Standard Time", "Customized Time Zone", "(UTC-08:00) Pacific Time"])
def test_outlooks_zones_and_all_day_events(gateway, load, name):
    zone = f'TZID="{name}"'
    weekly = f"UID:1\nSUMMARY;LANGUAGE=en-us:Sync\nDTSTART;{zone}:20260323T080000\nRRULE:FREQ=WEEKLY;COUNT=2"
    day_off = f"UID:2\nSUMMARY:Off\nDTSTART;{zone}:20260325T000000\nX-MICROSOFT-CDO-ALLDAYEVENT:TRUE"
    load(
        ics(
            weekly,
            day_off,
            f"UID:3\nSUMMARY:Canceled: Lunch\nDTSTART;{zone}:20260326T120000",
            head=CUSTOM_ZONE.format(name),
        )
    )

    assert agenda(gateway) == ["03-23T16:00 Sync", "03-25 Off", "03-30T17:00 Sync"]


def test_a_second_import_changes_nothing_and_a_changed_file_updates(gateway, load):
    assert changes(load(ics(STANDUP, DENTIST, TRIP))) == (3, 0, 0)
    before = gateway.facts()
    assert changes(load(ics(TRIP, STANDUP, DENTIST))) == (0, 0, 0) and gateway.facts() == before

    assert changes(load(ics(STANDUP, DENTIST.replace("0318", "0319") + "\nSEQUENCE:1"))) == (0, 1, 1)
    assert agenda(gateway, days=7) == ["03-16T14:00 Standup", "03-19T15:30 Dentist"]
    assert changes(load(ics(STANDUP, DENTIST, TRIP))) == (0, 1, 0)  # the trip is back; the older dentist is not
    assert changes(load(ics("UID:x\nSUMMARY:Another home's\nDTSTART:20260501T100000Z"))) == (1, 0, 0)
    assert changes(load(ics(f"{DENTIST}\nSEQUENCE:2", head="METHOD:CANCEL\n"), "invite.ics")) == (0, 0, 1)


def test_what_the_owner_forgot_cancelled_or_changed_stays_so_when_the_file_changes(gateway, owner, load, home):
    load(ics(STANDUP, DENTIST, TRIP))
    gateway.forget_id(id_of(gateway, "Dentist"))
    owner.delete(f"/api/agenda/{id_of(gateway, 'Viaje')}")
    owner.delete(f"/api/agenda/{id_of(gateway, 'Standup')}/days/2026-03-23")
    owner.patch(f"/api/agenda/{id_of(gateway, 'Standup')}", json={"title": "Team call"})
    assert changes(load(ics(STANDUP, DENTIST, TRIP))) == (0, 0, 0)

    later = STANDUP.replace("T09", "T10") + "\nEXDATE;TZID=America/New_York:20260406T100000"
    assert changes(load(ics(later, DENTIST.replace("T1", "T0"), TRIP.replace("0323", "0324")))) == (0, 1, 0)

    assert agenda(gateway) == ["03-16T15:00 Team call", "03-30T16:00 Team call", "04-13T16:00 Team call"]
    assert files_holding(home, "Dentist (") == []


def test_a_bad_event_is_named_and_the_rest_are_imported(gateway, load):
    report = load(
        ics(
            DENTIST + "\nCLASS:PRIVATE",
            "UID:1\nSUMMARY:Mars\nDTSTART;TZID=Mars/Olympus:20260401T100000",
            "UID:2\nSUMMARY:Typo\nDTSTART:20261301T100000Z",
            "UID:3\nSUMMARY:Tick\nDTSTART:20260401T100000Z\nRRULE:FREQ=SECONDLY",
            "UID:4\nSUMMARY:Rule\nDTSTART:20260401T100000Z\nRRULE:FREQ=OFTEN",
        )
    )

    assert [fact.private for fact in gateway.facts()] == [True]
    for problem, words in zip(report.problems, ("Mars/Olympus", "Typo", "more than once a day", "Rule"), strict=True):
        assert words in problem
    assert "cut short" in load(ics(TRIP)[:-30]).failures[0] and "cut short" in load(CONTACTS[:-9], "c.vcf").failures[0]
    assert len(gateway.facts()) == 1


def test_spaces_at_the_ends_of_lines_change_nothing(load):
    for content, name, count in ((ics(STANDUP, TRIP), "a.ics", 2), (CONTACTS, "a.vcf", 5)):
        assert changes(load(content, name)) == (count, 0, 0)
        assert changes(load(content.replace("\n", "  \n"), name)) == (0, 0, 0)


def test_googles_zip_in_a_watched_folder(gateway, tmp_path):
    (folder := tmp_path / "inbox").mkdir()
    with zipfile.ZipFile(folder / "ana@example.com.ical.zip", "w") as export:
        export.writestr("ana@example.com.ics", ics(DENTIST))
        export.writestr("Family.ics", ics(DENTIST.replace("UID:", "UID:copy-"), TRIP, head="X-WR-CALNAME:Family\n"))

    assert changes(Importer(gateway, is_unattended=True).run([folder])) == (2, 0, 0)


def test_contacts_give_birthdays_and_anniversaries_and_their_phones_go_to_the_archive(gateway, load):
    report = load(CONTACTS, "contacts.vcf")

    assert agenda(gateway, days=365) == [
        "03-20 Inés Núñez's birthday",
        "03-21 Inés Núñez's anniversary",
        "03-22 April May, Jr's birthday",
        "03-23 April May, Jr's anniversary",
        "02-28 Olu Bello's birthday",
    ]
    assert "1988" in texts(gateway.facts())[0] and not any("1604" in text for text in texts(gateway.facts()))
    assert "some spring" in report.problems[0]
    assert found(gateway, "Inés phone") == ["Inés Núñez: phone number +34 600 111 222"]

    gateway.forget_id(id_of(gateway, "Olu"))
    again = load(CONTACTS.replace("1988-03-20", "1988-03-19"), "contacts.vcf")
    assert (changes(again), again.messages, len(gateway.facts())) == ((0, 1, 0), 0, 4)
