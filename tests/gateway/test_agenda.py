"""The agenda in a conversation. The clock starts on Saturday 14 March 2026, at 18:30."""

from datetime import datetime

import pytest

from gateway.base.errors import InvalidInputError
from layers.fact import Source, now
from tests.support import edit, files_holding, memory_file, say, texts

DENTIST = "sofia has dentist tmrw at 3:30"


@pytest.fixture
def gateway(open_gateway, clock):
    return open_gateway(timezone="America/Los_Angeles")


def add(gateway, *events, space="personal"):
    return [gateway.agenda.add(text, space, Source("api", text, now())).fact for text in events]


def starts(gateway, days=14):
    zone = gateway.settings.zone
    found = gateway.agenda.between(datetime(2026, 3, 14, tzinfo=zone), datetime(2026, 3, 14 + days, tzinfo=zone), None)
    return [f"{each.start:%d %H:%M} {each.event.title}" for each in found]


def test_a_moved_event_keeps_its_subject_and_makes_its_new_time_busy(gateway):
    assert texts(say(gateway, DENTIST).saved) == ["sofia has dentist tmrw (15 March 2026) at 3:30"]
    assert say(gateway, "sofias dentist got moved to thursday at 2").actions == ["agenda.change"]
    busy = say(gateway, "am i free thursday at 2")

    assert texts(gateway.facts()) == texts(busy.used) == ["sofia has dentist thursday (19 March 2026) at 2"]
    assert busy.text.startswith("No")
    assert say(gateway, "am i free tomorrow at 3:30").text.startswith("Yes")
    say(gateway, "undo")
    assert starts(gateway) == ["15 15:30 sofia has dentist"]


def test_spanish_adds_asks_moves_and_cancels(gateway):
    say(gateway, "apunta en mi calendario cena con Marta el viernes a las 9")
    assert say(gateway, "¿estoy libre el viernes a las 9?").text.startswith("No")
    say(gateway, "cambia la cena con Marta al jueves")
    assert say(gateway, "¿qué tengo el jueves?").text == "Jueves 19 de marzo: 21:00 cena con Marta."

    assert say(gateway, "cancela la cena con Marta").actions == ["agenda.remove"]
    assert starts(gateway) == []
    say(gateway, "deshacer")
    assert starts(gateway) == ["19 21:00 cena con Marta"]


def test_a_day_has_the_events_reminders_and_tasks_of_its_space_in_order(gateway):
    add(gateway, DENTIST)
    add(gateway, "standup tomorrow at 9", space="work")
    say(gateway, "remind me tomorrow at 5pm to water the plants", space="work")
    say(gateway, "remind me tomorrow at 10 to call the bank")
    say(gateway, "add pay rent to my to do list for tomorrow")

    assert say(gateway, "whats on tomorrow", space="personal").text == (
        "Sunday 15 March: 10:00 reminder: call the bank; 15:30 sofia has dentist; to do: pay rent."
    )


def test_small_talk_is_not_on_the_agenda(gateway):
    say(gateway, "running late be there in 10")
    reply = say(gateway, "anything today?")

    assert (reply.text, reply.actions) == ("You have nothing on Saturday 14 March.", ["agenda.read"])


def test_facts_that_were_saved_in_other_ways_are_on_the_agenda_unless_an_agent_saved_them(gateway):
    for text in ("Mom's birthday is March 17", "Otis has piano on Mondays at 4", "I take my pills every morning"):
        gateway.save(text)
    gateway.save("Dentist appointment on March 18 at 9", by_agent=True)

    assert starts(gateway, 7) == ["16 16:00 Otis has piano", "17 00:00 Mom's birthday"]


def test_a_missing_title_and_day_are_asked_for(gateway):
    asked = say(gateway, "add an event to my calendar")
    assert (asked.text, asked.actions) == ("What is the event?", ["agenda.add"])
    assert "Which day" in say(gateway, "haircut").text
    say(gateway, "friday at 3")
    say(gateway, "no, at 4")

    assert starts(gateway) == ["20 16:00 haircut"]


def test_it_asks_which_of_two_events_with_one_title(gateway):
    add(gateway, "dentist on monday at 3", "dentist on friday at 10", "dentist on monday at 3")
    assert say(gateway, "cancel the dentist appointment").text.startswith("Which one?")
    assert len(starts(gateway)) == 2
    say(gateway, "the friday one")

    assert starts(gateway) == ["16 15:00 dentist"]


def test_adding_mentions_a_clash_and_stores_no_instruction(gateway):
    add(gateway, "workshop on friday 12-2pm")
    reply = say(gateway, "put lunch with Ana on my calendar friday at 1")

    assert 'overlaps with "workshop"' in reply.text
    assert texts(reply.saved) == ["lunch with Ana friday (20 March 2026) at 1"]


def test_the_move_of_an_unknown_event_adds_it(gateway):
    say(gateway, "move the meeting with Lee to friday at 9")

    assert starts(gateway) == ["20 09:00 meeting with Lee"]


def test_one_occurrence_of_a_repeat_is_skipped_or_moved(gateway):
    add(gateway, "yoga every monday at 6pm")
    say(gateway, "cancel yoga on monday")
    assert starts(gateway) == ["23 18:00 yoga"]
    say(gateway, "move yoga to wednesday")
    assert starts(gateway, 17) == ["25 18:00 yoga", "30 18:00 yoga"]

    say(gateway, "undo")
    say(gateway, "undo")
    assert texts(gateway.facts()) == ["yoga every monday at 6pm"]


def test_clearing_a_day_spares_birthdays_trips_and_other_days(gateway):
    add(gateway, "dentist monday at 3", "yoga every monday at 6pm", "Ana's birthday march 16", "Rome trip march 15-18")
    say(gateway, "clear my calendar for monday")

    assert starts(gateway) == ["15 00:00 Rome trip", "16 00:00 Ana's birthday", "23 18:00 yoga"]


def test_a_past_event_goes_to_history_and_a_lasting_fact_stays(gateway, clock):
    for text in (DENTIST, "add mom's birthday to my calendar on March 16", "I start at Acme next Monday"):
        say(gateway, text)
    clock("2026-03-18T12:00-07:00")

    assert [fact.text[:10] for fact in gateway.facts()] == ["mom's birt", "I start at"]
    assert "dentist" in say(gateway, "what was on my calendar last sunday").text


def test_a_hand_edit_moves_the_event(gateway, clock):
    add(gateway, DENTIST)
    edit(memory_file(gateway), "(15 March 2026) at 3:30", "(17 March 2026) at 4:15")
    gateway.catch_up()
    assert starts(gateway) == ["17 16:15 sofia has dentist"]

    clock("2026-03-18T12:00-07:00")
    gateway.agenda.expire_edited()
    assert gateway.facts() == []


def test_forgetting_a_moved_event_scrubs_the_replies_that_listed_it(gateway):
    say(gateway, DENTIST)
    say(gateway, "whats on tomorrow")
    [moved] = say(gateway, "move the dentist to 5pm").saved
    gateway.forget_id(moved.id)

    assert files_holding(gateway.home.root, "sofia") == []


def test_nothing_changes_off_the_record(gateway):
    add(gateway, DENTIST)
    say(gateway, "off the record, cancel the dentist appointment")
    say(gateway, "off the record, put lunch on my calendar friday at 1")

    assert starts(gateway) == ["15 15:30 sofia has dentist"]


def test_a_question_about_one_persons_event_is_not_answered_with_anothers(gateway):
    add(gateway, DENTIST)

    assert gateway.agenda.matching("leos dentist", gateway.agenda.coming(None), loosely=True) == []
    assert "Sunday 15 March at 15:30" in say(gateway, "when is sofias dentist appointment").text


def test_an_hour_for_an_event_that_had_none_does_not_add_a_second(gateway):
    add(gateway, "haircut on friday")
    say(gateway, "haircut friday at 4")

    assert starts(gateway) == ["20 16:00 haircut"]


def test_a_routine_stays_on_the_agenda_after_a_week_off(gateway):
    gateway.save("Otis has piano on Mondays at 4")
    gateway.agenda.skip(gateway.agenda.find("piano", None), Source("api", "", now()))

    assert starts(gateway) == ["23 16:00 Otis has piano"]


def test_an_event_needs_a_day(gateway):
    with pytest.raises(InvalidInputError, match="a title and a day"):
        add(gateway, "dentist some time")


def test_an_event_that_reads_like_a_task_is_filed_under_dates(gateway):
    [fact] = add(gateway, "call the bank tomorrow at 11")

    assert "task" not in fact.tags
    assert "## Dates\n\n- call the bank" in memory_file(gateway).read_text()


@pytest.mark.parametrize("events", [["dentist on monday at 3"], ["dentist on monday at 3", "dentist on friday at 10"]])
def test_a_question_after_which_one_cancels_nothing(gateway, events):
    add(gateway, *events)
    assert "?" in say(gateway, "i need to delete an event from my calendar").text

    assert say(gateway, "whats on monday").text == "Monday 16 March: 15:00 dentist."
    assert len(starts(gateway)) == len(events)


@pytest.mark.parametrize(
    "message",
    [
        "i have physio monday at 8 and a team meeting at 11",
        "physio at 8 and team meeting at 11 on monday",
        "el lunes a las 8 fisio y a las 11 notario",
    ],
)
def test_events_in_one_message_share_its_day(gateway, message):
    say(gateway, message)

    assert [each[:8] for each in starts(gateway)] == ["16 08:00", "16 11:00"]


def test_a_change_that_names_nothing_is_of_the_last_event(gateway):
    say(gateway, "meeting with the accountant monday at 10")
    say(gateway, "es a las 9")
    assert starts(gateway) == ["16 09:00 meeting with the accountant"]
    say(gateway, "push it to 11")
    say(gateway, "retrásalo media hora")
    say(gateway, "set an alarm for 7")

    assert starts(gateway) == ["16 11:30 meeting with the accountant"]


def test_a_bare_day_of_the_month_is_the_one_nearest_to_the_event(gateway):
    add(gateway, "boda de Inés el 12 de junio")
    say(gateway, "mueve la boda al 19")

    assert "19 de junio" in texts(gateway.facts())[0]


def test_a_change_of_something_else_leaves_the_time_and_lasting_facts(gateway):
    add(gateway, "design review monday at 2")
    gateway.save("my car insurance renews on March 20")
    say(gateway, "move the design review to room 4")
    say(gateway, "the car insurance is cancelled for friday's trip")

    assert starts(gateway)[0].startswith("16 14:00 design review")
    assert "my car insurance renews on March 20" in texts(gateway.facts())


def test_a_day_also_has_where_you_are_and_other_facts_about_it(gateway):
    for text in ("I'm in Denver March 17-19 for work", "Ollie needs a packed lunch tomorrow", "no school monday"):
        say(gateway, text)

    assert starts(gateway) == [
        "15 00:00 Ollie needs a packed lunch",
        "16 00:00 no school",
        "17 00:00 I'm in Denver for work",
    ]
    assert say(gateway, "am i free on the 18th").text.startswith("No")


@pytest.mark.parametrize("said", ["therapy tomorrow at 4", "therapy got moved to tomorrow at 4"])
def test_an_event_said_in_private_stays_out_of_the_feed(gateway, said):
    assert [fact.private for fact in say(gateway, f"keep this private: {said}").saved] == [True]

    assert b"therapy" not in gateway.calendar.feed.content()
    assert "therapy" in say(gateway, "whats on tomorrow").text


def test_a_secret_in_a_new_title_makes_the_event_private(gateway):
    [fact] = add(gateway, "viewing on monday at 3")
    saved = gateway.agenda.rename(gateway.agenda.get(fact.id), "viewing, door code is 4821,", Source("api", "", now()))

    assert saved.fact.private


def test_a_title_with_de_is_not_taken_for_the_old_time(gateway):
    add(gateway, "cita del dentista el martes a las 9")
    say(gateway, "reprograma la cita del dentista para el miércoles a las 11")

    assert starts(gateway) == ["18 11:00 cita del dentista"]


def test_an_event_that_only_shares_a_word_is_cancelled_after_a_yes(gateway):
    add(gateway, "piano lesson monday at 4")
    assert say(gateway, "cancel the piano class on monday").text.startswith("Do you mean")
    assert starts(gateway) == ["16 16:00 piano lesson"]

    say(gateway, "yes")
    assert starts(gateway) == []


@pytest.mark.parametrize(
    ("message", "events"),
    [
        ("junta en la escuela mañana a las 5", ["15 17:00 junta en la escuela"]),
        ("kids at grandma's fri-sun", ["20 00:00 kids at grandma's"]),
        ("el lunes no abrimos", ["16 00:00 no abrimos"]),
        ("book me a room on march 20", []),
        ("book me in for a haircut friday at 2", ["20 14:00 haircut"]),
    ],
)
def test_what_a_hurried_message_puts_on_the_agenda(gateway, message, events):
    say(gateway, message)

    assert starts(gateway) == events


def test_a_later_part_gives_an_event_its_hour_or_its_length(gateway):
    say(gateway, "mrs johnson ordered a tres leches for march 21 pickup at 11")
    say(gateway, "la feria es desde mañana y dura 4 días")

    assert [each[:8] for each in starts(gateway)] == ["15 00:00", "21 11:00"]
    assert "feria" in say(gateway, "tengo algo el martes?").text


def test_a_question_about_a_day_needs_no_word_of_the_title_and_is_not_about_the_weather(gateway):
    add(gateway, "flight to monterrey monday 6:15am")

    assert "06:15" in say(gateway, "what time do I fly on Monday?").text
    assert say(gateway, "whats the weather tomorrow").actions == ["unsupported"]


def test_a_statement_can_call_an_event_off(gateway):
    add(gateway, "yoga tuesday 6pm")
    say(gateway, "dinner with ana friday 7pm")
    say(gateway, "ana cant make it friday")
    say(gateway, "not going to yoga")
    say(gateway, "yes")

    assert starts(gateway) == texts(gateway.facts()) == []


def test_a_statement_of_hours_is_no_question_and_a_dated_order_is_no_birthday(gateway):
    said = say(gateway, "salgo del trabajo a las 6 todos los días menos el viernes q salgo a las 2:30")
    say(gateway, "pedido de 3 roscas para la señora lupe el 17 de marzo")

    assert "agenda.read" not in said.actions
    assert "marzo: pedido de 3 roscas" in say(gateway, "que tengo el martes").text


def test_a_cancellation_by_someone_else_does_not_take_the_last_event(gateway):
    say(gateway, "dentist tuesday at 10")

    assert "?" in say(gateway, "el doctor me cancelo").text
    assert starts(gateway) == ["17 10:00 dentist"]


def test_a_reason_does_not_hide_a_cancellation_and_it_is_the_last_event(gateway):
    add(gateway, "Malik has soccer tomorrow at 5", "plumber tomorrow at 8am")
    say(gateway, "soccer's off, field is flooded")
    say(gateway, "vet friday at 3")
    say(gateway, "cancel it")

    assert texts(gateway.facts()) == ["plumber tomorrow (15 March 2026) at 8am"]


def test_a_private_order_is_saved_as_the_event_and_not_as_a_task(gateway):
    [fact] = say(gateway, "keep this private: add a clinic appointment to my calendar friday at 5").saved

    assert fact.private
    assert starts(gateway) == ["20 17:00 clinic appointment"]
