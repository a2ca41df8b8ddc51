"""Files with several people in them. Only the owner's own words may be stored as the owner's."""

import json
from datetime import UTC, datetime
from itertools import product

import pytest

from channels.imports import Importer
from channels.web import create_app
from channels.wiring import Channels
from tests.channels.test_imports import CHATGPT, write, zipped  # noqa: F401
from tests.internals import internals
from tests.support import archived_texts, texts

MINE, THEIRS, LAST = "I live in Porto", "I'm allergic to shellfish\nand so is my son", "See you there"
CHAT = [("Ana", MINE), ("Bo", THEIRS), ("Ana", LAST)]
AS_ANA = [("owner", MINE), ("Bo", THEIRS), ("owner", LAST)]


def said(gateway):
    return [(each.details.author or each.speaker, each.text) for each in internals(gateway).store.archive.everything()]


@pytest.fixture
def take(gateway, write):  # noqa: F811
    return lambda name, content, **options: Importer(gateway, **options).run([write(name, content)])


def android(turns=CHAT, opening="13/03/2025, 21:05 - "):
    return "".join(f"{opening}{name}: {text}\n" for name, text in turns)


@pytest.mark.parametrize(
    "opening",
    [
        "13/03/2025, 21:05 - ",
        "3/13/25, 9:05\u202fPM - ",
        "13/3/25 9:05\u00a0p.\u00a0m. - ",
        "13.03.25, 21:05 - ",
        "[13/3/25, 21:05:00] ",
        "\u200e[3/13/25, 9:05:00\u202fPM] ~\u202f",
        "[2025-03-13, 9:05:00 p.m.] ",
    ],
)
def test_whatsapp_in_each_layout_and_region(open_gateway, write, opening):  # noqa: F811
    gateway = open_gateway(timezone="Europe/Madrid")

    report = Importer(gateway, owner_names=["ana"]).run([write("chat.txt", android(opening=opening))])

    assert (said(gateway), report.notes) == (AS_ANA, [])
    assert {each.at for each in internals(gateway).store.archive.everything()} == {
        datetime(2025, 3, 13, 20, 5, tzinfo=UTC)
    }


def test_whatsapp_notices_and_placeholders_are_not_messages(gateway, take):
    notices = ["Messages and calls are end-to-end encrypted.", 'Bo changed the group name to "Trip: Rome"', "Bo left"]
    empty = ["<Media omitted>", "<Multimedia omitido>", "This message was deleted", "Se eliminó este mensaje.", "null"]
    empty += [
        "\u200eimage omitted",
        "\u200e<adjunto: 0001-PHOTO.jpg>",
        "\u200eMissed voice call, \u200eTap to call back",
    ]
    kept = ["IMG-1.jpg (file attached)\nThe view", "At 9: sharp <This message was edited>", "Rome \u200eimagen omitida"]
    chat = "".join(f"13/03/2025, 21:00 - {each}\n" for each in notices)
    chat += android(
        [("Trip", "\u200eBo added you"), *product(["Owner"], empty + kept), ("Ana", "Eliminaste este mensaje.")]
    )

    take("chat.txt", chat)

    assert said(gateway) == [("Owner", "The view"), ("Owner", "At 9: sharp"), ("Owner", "Rome")]


@pytest.mark.parametrize(
    ("openings", "first", "is_told"),
    [
        (["01/02/2025, 10:00", "01/13/2025, 10:00"], "2025-01-02", False),
        (["12/01/2025, 10:00", "01/02/2025, 10:00"], "2025-01-12", False),
        (["3/4/25, 10:00 AM"], "2025-03-04", True),
        (["03/04/2025, 10:00"], "2025-04-03", True),
    ],
)
def test_the_order_of_dates_is_worked_out_or_else_told_and_can_be_corrected(gateway, take, openings, first, is_told):
    chat = "".join(android(opening=f"{each} - ") for each in openings)

    notes = take("chat.txt", chat, owner_names=["Ana"]).notes

    assert (str(next(internals(gateway).store.archive.everything()).at.date()), "--dates" in "".join(notes)) == (
        first,
        is_told,
    )
    if is_told:
        assert take("chat.txt", chat, dates="day-first" if "AM" in chat else "month-first").corrected == 3


def test_a_chat_that_does_not_name_the_owner_is_refused_until_they_are_named(gateway, take):
    refusals = [take("Trip.txt", android(), owner_names=names).failures[0] for names in ([], ["Anna"])]

    assert [('"Ana", "Bo"' in each, "--owner" in each) for each in refusals] == [(True, True)] * 2
    assert said(gateway) == []
    take("Trip.txt", android(), ask_owner=lambda source, speakers: speakers[:1], mines=True)
    assert (said(gateway), texts(gateway.facts())) == (AS_ANA, [MINE])
    assert gateway.recall("what did Bo say about shellfish", scope="archive").hits[0].message.details.author == "Bo"
    assert take("Trip (1).txt", android([*CHAT, ("Ana", LAST)])).messages == 1


def test_the_wrong_owner_is_put_right_by_importing_again(gateway, take):
    take("Trip.txt", android(), owner_names=["Bo"], mines=True)

    assert take("Trip.txt", android(), owner_names=["Ana"], mines=True).corrected == 3
    assert (said(gateway), texts(gateway.facts())) == (AS_ANA, [MINE])


@pytest.mark.parametrize(
    ("name", "member"), [("WhatsApp Chat - Bo.zip", "_chat.txt"), ("export.zip", "Chat de WhatsApp con Bo.txt")]
)
def test_a_whatsapp_zip_names_the_other_person_and_its_attachments_are_not_notes(gateway, take, name, member):
    report = take(name, zipped({member: android(), "Bo's CV.txt": "I am a pilot", "IMG-1.jpg": b"\0"}))

    assert (said(gateway), 'you are "Ana"' in report.notes[0]) == (AS_ANA, True)


def test_a_watched_folder_says_which_chat_needs_a_name_and_follows_it_afterwards(open_gateway, write):  # noqa: F811
    path = write("Trip.txt", android())
    watcher = Channels(gateway := open_gateway(watch_folders=str(path.parent))).watcher
    watcher.scan()
    assert (said(gateway), "--owner" in "".join(gateway.health().problems)) == ([], True)

    Importer(gateway, owner_names=["Ana"]).run([path])
    assert watcher.problems() == []
    write("Trip.txt", android([*CHAT, ("Ana", "Bye")]))
    watcher.scan()

    assert (said(gateway), watcher.problems()) == ([*AS_ANA, ("owner", "Bye")], [])


def telegram(kind, chat_id=2):
    def message(number, name, text, **more):
        sender = {"from": name, "from_id": {"Ana": "user1", "Bo": "user2"}[name]}
        return {"id": number, "type": "message", "date_unixtime": "1741896300", **sender, "text": text} | more

    listed = [
        {"id": 1, "type": "service", "actor": "Bo", "action": "pin_message", "text": ""},
        message(2, "Ana", ["I live in ", {"type": "bold", "text": "Porto"}]),
        message(3, "Bo", THEIRS),
        message(4, "Ana", "", photo="photos/1.jpg"),
        message(5, "Ana", "I am a pilot", forwarded_from="Cy"),
        message(6, "Ana", [{"type": "blockquote", "text": "I have two cats"}, LAST]),
    ]
    return {"name": "Bo", "type": kind, "id": chat_id, "messages": listed}


ACCOUNT = {"personal_information": {"user_id": 1}, "chats": {"list": [telegram("private_group", 9)]}}


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize(
    ("export", "names"), [(telegram("personal_chat"), []), (ACCOUNT, []), (telegram("private_group", 9), ["Ana"])]
)
def test_telegram_gives_each_message_to_its_writer(gateway, take, export, names, is_sorted):
    take("result.json", json.dumps(export, sort_keys=is_sorted), owner_names=names, mines=True)

    assert said(gateway) == [*AS_ANA[:2], ("Cy", "I am a pilot"), ("owner", f"> I have two cats\n{LAST}")]
    assert texts(gateway.facts()) == [MINE]


def test_a_telegram_group_needs_a_name_and_one_that_is_cut_short_says_so(take):
    group = json.dumps(telegram("private_group", 9))

    assert '"Ana", "Bo"' in take("result.json", group).failures[0]
    cut = take("result.json", group[: group.index("photos/")], owner_names=["none"])
    assert (cut.messages, "cut short" in cut.problems[0]) == (2, True)


@pytest.mark.parametrize(
    "layout",
    [
        "{}: {}\n",
        "**{}:** {}\n\n",
        "- **{}**: {}\n",
        "[10:32] {}: {}\n",
        "{} (10:32 AM): {}\n",
        "[10:32, 13/03/2025] {}: {}\n",
        "[13/03, 10:32] {}: {}\n",
        "[3/13, 10:32\u202fPM] {}: {}\n",
        "[13 Mar 2025 at 10:32] {}: {}\n",
        "Thu 10:32 {}: {}\n",
        "10:32 <{}> {}\n",
        "00:01:02 From {} to Everyone:\n\t{}\n",
        "{}  0:03\n{}\n\n",
        "{} — Today at 10:32 PM\n{}\n",
        "{}, [13.03.2025 10:32]\n{}\n\n",
        "10:32\t{}\t{}\n",
        "## {}\n\n{}\n\n",
        "{}:\n{}\n",
        "{}\n{}\n\n",
        "{} - {}\n",
        "2025-03-13,{},{}\n",
        "00:00:01.000 --> 00:00:04.000\n<v {}>{}\n\n",
    ],
)
def test_a_transcript_in_any_layout_is_not_the_owners_notes(gateway, take, layout):
    log = "".join(layout.format(*turn) for turn in CHAT)

    assert '"Ana", "Bo"' in take("log.md", log).failures[0]
    take("log.md", log, owner_names=["Ana"])
    assert said(gateway) == AS_ANA


@pytest.mark.parametrize(
    "log",
    [
        "darkwolf\n  10:32 AM\nI got a job\nkitty_99\n  10:33 AM\nare you moving?\n",
        "maria jose: tengo dos gatos\npepe: que bien\nmaria jose: y vivo en Lugo\n",
        "| Speaker | Text |\n|---|---|\n| Ana | I live in Reno |\n| Tom | I am a vet |\n",
        "12/03/2024, 10:15 - Tom: I am a vet\n",
        "Mar 14, 2026  5:29 PM\nAna\nI live in Reno\n\nMar 14, 2026  5:30 PM (Read)\n+15551234567\nI am a vet\n",
        "[14/03, 10:32] Luis: I have a dog\n[14/03, 10:33] Luis: I am diabetic\n",
        "\x1b[32mTom\x1b[0m: I am a vet\nAna: I live in Reno\n",
        "<!DOCTYPE html><div>Ana</div><div>I live in Reno</div>",
    ],
)
def test_nicknames_tables_and_pages_are_not_taken_for_notes(gateway, take, log):
    assert (len(take("log.txt", log).failures), said(gateway)) == (1, [])


@pytest.mark.parametrize(
    "note",
    [
        "Mood: I feel fine\nWorkout: I ran 5k\n\nMood: I'm tired\nWorkout: my legs hurt\n",
        "Dentist: Dr Okafor\nBudget: I can spend 300\nKitchen: I want new tiles\n",
        "Ana: birthday 3 May\nPablo: birthday 9 June\n",
        "## Ana\n\nI met her at university.\n\n## Pablo\n\nI owe him a book.\n",
        "13/03/2025 10:15 - Gym: I ran 5k\n14/03/2025 09:00 - Work: I got a raise\n",
        "13/03/2025\nGym\nI ran 5k\n\n14/03/2025\nWork\nI got a raise\n",
        "Desayuno: tomo café\nDinero: tengo que pagar la luz\n",
    ],
)
def test_notes_with_labels_are_still_the_owners(gateway, take, note):
    assert take("note.md", note).failures == []
    assert {speaker for speaker, _ in said(gateway)} == {"owner"}


def test_a_conversation_quoted_in_a_diary_goes_to_its_speakers(gateway, take):
    days = [f"Day {number} was long, and I walked home." for number in range(12)]

    take("diary.md", "\n\n".join([*days[:6], "Marta: I sold my flat\nMe: why?\nMarta: I'm broke", *days[6:]]))

    assert said(gateway)[:3] == [("Marta", "I sold my flat"), ("owner", "why?"), ("Marta", "I'm broke")]
    assert said(gateway)[3:] == [("owner", day) for day in days]


def test_a_chat_that_was_taken_as_notes_stops_being_the_owners_when_imported_again(gateway, take):
    log = "Bo: hello\n\nAna: hi\n\nBo: long story\n\nI am a pilot\n"
    assert take("log.txt", log, as_notes=True, mines=True).facts == 1

    take("log.txt", log, owner_names=["Ana"])

    assert ([text for who, text in said(gateway) if who == "owner"], gateway.facts()) == (["hi"], [])


def test_a_copied_chat_with_an_assistant_needs_no_name(gateway, take):
    take("chat.md", f"You said:\n{MINE}\n\nChatGPT said:\nTip: I like the river.\n")

    assert said(gateway) == [("owner", MINE), ("assistant", "Tip: I like the river.")]


def test_the_privacy_portals_zip_of_zips_is_read_and_a_bomb_inside_it_is_refused(gateway, take):
    def portal(conversations):
        inner = {"Conversations__a-chatgpt-0001.zip": zipped({"conversations-000.json": conversations})}
        inner["Files__a-files-0001.zip"] = zipped({"upload.txt": "I am a pilot"})
        return zipped({f"User Online Activity/{name}": content for name, content in inner.items()} | {"a.txt": "Hi"})

    cited = 'Ask \ue200entity\ue202["people","Monty Don","gardener"]\ue201 \ue200cite\ue202turn0search1\ue201.'

    take("portal.zip", portal(CHATGPT.replace("Prune it in early spring.", json.dumps(cited)[1:-1])))

    assert archived_texts(gateway)[1:] == ["Ask Monty Don."]
    assert "200 times" in take("bomb.zip", portal(" " * (30 << 20))).failures[0]


def test_a_split_claude_export_gives_the_kept_branch_and_the_memories(gateway, take, write):  # noqa: F811
    root = "00000000-0000-4000-8000-000000000000"
    tree = [
        ("a", root, "Hi"),
        ("b", "a", "Hello"),
        ("c", "b", "I live in Oslo"),
        ("d", "b", MINE),
        ("e", "lost", "Nice"),
    ]
    turns = [{"uuid": key, "parent_message_uuid": up, "sender": "human", "text": text} for key, up, text in tree]
    memory = {"conversations_memory": "**Work context**\n\nAna is a nurse. Ana keeps bees."}
    memory["project_memories"] = {"p": "The villain is a pilot."}
    names = ["conversations-000.zip", "conversations-001.zip", "memories-000.zip", "projects-000.zip"]
    write(names[0], zipped({"conversations.json": json.dumps([{"uuid": "c", "chat_messages": turns}])}))
    write(names[2], zipped({"memories/a.json": json.dumps(memory)}))

    report = take("manifest.json", json.dumps({"data_files": [{"filename": name} for name in names]}))

    assert [text for speaker, text in said(gateway) if speaker == "owner"] == ["Hi", "Hello", MINE, "Nice"]
    assert set(texts(gateway.facts())) == {"Ana is a nurse.", "Ana keeps bees."}
    assert ("assistant", "The villain is a pilot.") in said(gateway)
    assert [names[1] in each for each in report.failures] == [True]


def test_what_openmemory_deleted_stays_deleted(gateway, take):
    rows = [{"content": "Keeps bees", "state": "active", "deleted_at": None}, {"content": "Smokes", "state": "deleted"}]
    rows += [{"content": "Skis", "deleted_at": "2025-01-01T00:00:00Z"}, {"content": "Sails", "state": "paused"}]

    report = take("memories_export.zip", zipped({"memories.json": json.dumps({"user": {}, "memories": rows})}))

    assert (texts(gateway.facts()), report.skipped) == (["Keeps bees"], 1)


def test_named_speakers_in_json_are_others_unless_one_is_given_as_the_owner(gateway, take):
    turns = [{"role": "user", "name": name, "content": text} for name, text in CHAT]

    take("chat.json", json.dumps([{"id": "c", "messages": turns}]))
    assert said(gateway) == CHAT
    take("chat.json", json.dumps([{"id": "c", "messages": turns}]), owner_names=["ana"])
    assert said(gateway) == AS_ANA


def test_the_api_takes_the_owners_name(gateway):
    turns = [{"id": number, "speaker": name, "text": text} for number, (name, text) in enumerate(CHAT)]
    client = create_app(Channels(gateway), ["t"]).test_client()

    client.post(
        "/api/conversations", json={"id": "c", "owner": "Ana", "messages": turns}, headers={"Authorization": "Bearer t"}
    )

    assert said(gateway) == AS_ANA
