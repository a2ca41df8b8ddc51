"""Reminders from one member to another. The clock starts on Saturday 14 March 2026, 18:30, in Los Angeles."""

import pytest

from gateway.nlp.parsing.second_person import for_its_recipient
from gateway.store import sent_reminders
from tests.household import Family
from tests.internals import internals
from tests.support import files_holding

ZONE, AT_EIGHT = "America/Los_Angeles", "2026-03-14T20:00:05-07:00"


@pytest.fixture
def family(open_gateway, clock):
    return Family(open_gateway(timezone=ZONE))


def everyone(family):
    return [family.owner, family.ana, family.luis, family.marta, family.tom]


def pending(person):
    return person.get("reminders")["reminders"]


def waiting_for(family):
    """What each member will be sent."""
    texts = {each.name: [one["text"] for one in pending(each) if not one["to"]] for each in everyone(family)}
    return {name: "; ".join(each) for name, each in texts.items() if each}


def delivered(*gateways):
    sent = []
    for gateway in gateways:
        name = gateway.members.me.name
        internals(gateway).notifier.add("sms", lambda message, name=name: not sent.append((name, message.text)))
        internals(gateway).dispatcher.run()
    return sent


def test_who_gets_it_and_with_what_text(family):
    cases = {
        "remind Luis to take his pills to my mum at 8": {"Luis": "take your pills to Ana's mum"},
        "recuérdale a luis mañana a las 9 que llame al médico": {"Luis": "que llames al médico"},
        "every Monday remind Tom and me about the bins": {"Ana": "the bins", "Tom": "the bins"},
        "remind us to leave at 9pm": dict.fromkeys(["Olga", "Ana", "Luis", "Marta"], "leave"),
        "remind Luis to cook at 7pm and me to shop at 8pm": {"Ana": "shop", "Luis": "cook"},
        "I got the job. remind Luis to buy wine at 7pm, my boss is awful": {"Luis": "buy wine"},
        "recuérdale a Luis que riegue a las 8 y apunta que mi pin es 1234": {"Luis": "que riegues"},
        "remind me to call Luis at 8": {"Ana": "call Luis"},
        "remind me to remind Luis at 8": {"Ana": "remind Luis"},
        "remind luis pardo from work to pay at 8": {"Ana": "luis pardo from work to pay"},
        "remind Luis Pardo to pay at 8": {"Ana": "Luis Pardo to pay"},
    }
    for text, expected in cases.items():
        family.ana.say(text)
        assert waiting_for(family) == expected, text
        for each in pending(family.ana):
            family.ana.http.delete(f"/api/reminders/{each['id']}")


def test_a_reminder_stays_with_the_speaker_unless_a_member_is_named(family):
    assert 'no member is called "Leo"' in family.ana.say("remind Leo to pack at 8")["reply"]
    family.ana.say("remind me to see the lawyer at 9pm", "household")
    family.ana.say("remind everyone about the cake at 11pm, dont tell Luis")
    family.ana.say("keep this private: remind Luis to buy a ring at 10pm")

    assert [*waiting_for(family)] == ["Ana"]
    assert len(pending(family.ana)) == 4


def test_the_next_message_can_add_a_member_or_name_another(family):
    for text in ("remind Luis to buy stamps at 8pm", "no, remind Marta", "remind Tom too"):
        family.ana.say(text)

    assert waiting_for(family) == {"Marta": "buy stamps", "Tom": "buy stamps"}


def test_it_is_delivered_once_in_their_language_after_a_restart(family, open_gateway, clock):
    family.luis.http.patch("/api/me", json={"language": "es"})
    assert family.ana.say("remind Luis to call me")["reply"].startswith("When should I remind Luis?")
    assert family.ana.say("at 8pm")["actions"] == ["reminder.add"]
    clock(AT_EIGHT)

    processes = [open_gateway(timezone=ZONE) for _ in range(2)]
    homes = [process.household.gateway_of(each.id) for process in processes for each in (family.ana, family.luis)]

    assert delivered(*homes) == [("Luis", "Recordatorio de Ana: call Ana.")]
    assert pending(family.ana) == pending(family.luis) == []


def test_the_time_is_the_senders_also_after_the_clocks_change(family, clock):
    family.luis.http.patch("/api/me", json={"timezone": "Europe/Madrid"})
    reply = family.ana.say("remind Luis every Monday at 9am to send the report")["reply"]

    assert "Los Angeles time (PDT), so at 17:00 for Luis" in reply
    assert [(each["due"], each["by"]) for each in pending(family.luis)] == [("2026-03-16T16:00:00Z", "Ana")]
    clock("2026-03-29T12:00Z")
    assert len(delivered(family.luis.gateway)) == 1
    assert pending(family.luis)[0]["due"] == "2026-03-30T16:00:00Z"


def test_either_of_them_can_end_it_and_undo_that(family):
    ana, luis = family.ana, family.luis
    luis.say("remind me to buy her present at 10pm")
    ana.say("remind Luis and Marta to lock up at 8pm")
    ana.say("make it 9pm")
    assert [each["due"] for each in (pending(luis)[0], *pending(family.marta))] == ["2026-03-15T04:00:00Z"] * 2

    assert "(from Ana)" in luis.say("cancel the lock up reminder")["reply"]
    assert [(each["text"], each["to"]) for each in pending(ana)] == [("lock up", "Marta")]
    luis.say("undo")
    assert len(pending(ana)) == 2
    ana.say("cancel the lock up reminder")
    assert waiting_for(family) == {"Luis": "buy her present"}
    assert ana.http.delete(f"/api/reminders/{pending(luis)[0]['id']}").status_code == 404


def test_forgetting_it_leaves_no_text_with_the_recipient(family, home):
    family.ana.say("remind Luis to collect the zanzibar tickets at 8pm")
    assert "zanzibar" in family.luis.say("what reminders do I have?")["reply"]

    family.ana.post("forget", text=pending(family.ana)[0]["id"])

    assert files_holding(home, "zanzibar") == []


@pytest.mark.parametrize("removed", ["ana", "luis"])
def test_removing_either_member_ends_it(family, home, clock, removed):
    family.ana.say("remind Luis to collect the zanzibar tickets at 8pm")
    assert pending(family.luis)

    family.owner.http.delete(f"/api/members/{getattr(family, removed).id}")
    clock(AT_EIGHT)

    assert delivered(family.luis.gateway, family.ana.gateway) == []
    assert (
        files_holding(home / "household", "zanzibar") == files_holding(family.luis.gateway.home.root, "zanzibar") == []
    )


def test_one_member_can_have_only_so_many_waiting_for_another(family, monkeypatch):
    monkeypatch.setattr(sent_reminders, "MOST_FOR_ONE_MEMBER", 1)
    family.ana.say("remind Luis to cook at 8pm")

    assert "Remove some" in family.ana.say("remind Luis and Tom to wash up at 9pm")["reply"]
    assert waiting_for(family) == {"Luis": "cook", "Tom": "wash up"}


@pytest.mark.parametrize(
    ("said", "heard"),
    [
        ("she has the dentist", "you have the dentist"),
        ("vote", "vote"),
        ("I'll pick him up", "Ana will pick you up"),
        ("pick her up", "pick her up"),
        ("ask Leo about his homework", "ask Leo about his homework"),
        ("que se tome su pastilla y me llame", "que te tomes tu pastilla y le llames"),
        ("que lave mi coche", "que laves el coche de Ana"),
    ],
)
def test_the_text_makes_sense_to_its_recipient(said, heard):
    assert for_its_recipient(said, "Ana") == heard
