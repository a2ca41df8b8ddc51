"""A replacement retires only what the new statement covers, and only from when it holds."""

from dataclasses import replace
from datetime import timedelta
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gateway.models.loaded import NO_MODELS
from gateway.nlp.comparing.supersession import judge_parts, what_remains
from layers.fact import now
from tests.internals import internals
from tests.support import edit, memory_file, say, texts

BOTH, NOT_ONE = "Mateo is allergic to peanuts and amoxicillin", "Mateo is not allergic to amoxicillin after all"
THE_OTHER = "Mateo is allergic to peanuts"

# How a list is stated, how one of its items is denied, the word before the last item, and some items.
FRAMES = [
    ("Mateo is allergic to {}", "Mateo is not allergic to {} after all", "and", "peanuts amoxicillin latex eggs kiwi"),
    ("I take {} every morning", "I no longer take {} every morning", "and", "iron zinc warfarin biotin"),
    ("I speak {}", "I don't speak {} anymore", "and", "French German Italian Polish"),
    ("{} are allergic to nuts", "{} is not allergic to nuts", "and", "Ana Luis Pablo Marta"),
    ("Lucía toma {}", "Lucía ya no toma {}", "y", "omeprazol metformina calcio sintrom"),
]


@st.composite
def lists_and_denials(draw):
    stated, denied, conjunction, items = draw(st.sampled_from(FRAMES))
    items = draw(st.lists(st.sampled_from(items.split()), min_size=2, unique=True))
    gone = draw(st.sampled_from(items))
    whole = stated.format(f"{', '.join(items[:-1])} {conjunction} {items[-1]}")
    return whole, denied.format(gone), gone, [item for item in items if item != gone]


@given(lists_and_denials())
def test_a_denial_takes_out_its_own_item_and_no_other(case):
    whole, denial, gone, others = case

    outcome, remains = judge_parts(whole, denial, NO_MODELS)

    assert (outcome, gone in remains, [item for item in others if item not in remains]) == ("replaces", False, [])


def by_chat(gateway, whole, denial, space):
    say(gateway, f"remember that {whole}", space=space)
    say(gateway, f"remember that {denial}", space=space)


def by_api(gateway, whole, denial, space):
    gateway.save(whole, space=space)
    gateway.save(denial, space=space)


def by_correction(gateway, whole, denial, space):
    say(gateway, f"remember that {whole}", space=space)
    say(gateway, f"correction: {denial}", space=space)


def arriving_late(gateway, whole, denial, space):
    gateway.save(denial, space=space)
    gateway.save(whole, space=space, said_at=now() - timedelta(days=1))


def in_review(gateway, whole, denial, space, keep="newer"):
    first, second = (whole, denial) if keep == "newer" else (denial, whole)
    older = gateway.save(first, space=space).fact
    newer = replace(older, id=f"{older.id}2", text=second, doubts=older.id)
    internals(gateway).store.commit([newer])
    gateway.settle(newer.id, keep=keep)


def by_keeping_the_older(gateway, whole, denial, space):
    in_review(gateway, whole, denial, space, keep="older")


@pytest.mark.parametrize("path", [by_chat, by_api, by_correction, arriving_late, in_review, by_keeping_the_older])
def test_what_is_not_covered_stays_current_on_every_path(gateway, path):
    spaces = map(str, count())

    @settings(max_examples=4, suppress_health_check=list(HealthCheck))
    @given(lists_and_denials())
    def check(case):
        whole, denial, gone, others = case
        path(gateway, whole, denial, space := next(spaces))

        [rest] = {*texts(gateway.facts(space=space))} - {denial}
        assert (gone in rest, [item for item in others if item not in rest]) == (False, [])

    check()


def test_the_reply_says_what_is_still_true_and_undo_brings_the_fact_back_whole(gateway):
    say(gateway, BOTH)
    reply = say(gateway, NOT_ONE).text

    assert f'replaces part of "{BOTH}"' in reply and reply.endswith(f'Still true: "{THE_OTHER}".')
    assert (THE_OTHER in memory_file(gateway).read_text(), BOTH in memory_file(gateway).read_text()) == (True, False)
    say(gateway, "undo")
    assert texts(gateway.facts()) == [BOTH]


def test_no_to_our_question_ends_only_the_part_in_doubt(gateway):
    gateway.save("I work at Pellam and Verrow. I drive a Kia", pinned=True)
    assert say(gateway, "remember that I work at Oakhurst now").text.endswith("Answer yes or no.")

    say(gateway, "no")

    assert {(each.text, each.pinned) for each in gateway.facts()} == {
        ("I work at Oakhurst now", True),
        ("I drive a Kia", True),
    }


def test_a_language_model_cannot_replace_more_than_is_covered(open_gateway, llm):
    gateway = open_gateway(**llm.settings)
    gateway.save(BOTH)
    llm.propose(NOT_ONE, NOT_ONE, relation="replaces", number=1)

    say(gateway, NOT_ONE)

    assert {*texts(gateway.facts())} == {NOT_ONE, THE_OTHER}


@pytest.mark.parametrize(
    ("earlier", "later", "remains"),
    [
        ("I take iron in the morning and zinc at night", "I stopped taking iron", "I take zinc at night"),
        ("I take lisinopril 10mg and metformin 500mg", "upped my lisinopril to 20mg", "I take metformin 500mg"),
        ("Mateo has peanut and egg allergies", "Mateo outgrew his egg allergy", "Mateo has peanut allergies"),
        (BOTH, "he's not allergic to amox", THE_OTHER),
        (BOTH, "Mateo has no allergies anymore", ""),
        ("Soy alérgica al polen y los gatos", "ya no me afecta el polen", "Soy alérgica a los gatos"),
        ("Mateo y Sofía son alérgicos al huevo", "Mateo ya come huevo", "Sofía es alérgica al huevo"),
        ("my wife and I both play tennis", "my wife quit tennis", "I play tennis"),
        ("I live in Leeds, two kids, vegetarian", "I moved to Porto", "two kids, vegetarian"),
        ("I live in Porto, Portugal", "I moved to Lisbon", ""),
        ("I work Monday and Wednesday", "I now work Tuesday and Friday", ""),
        ("the wifi password is salt and pepper", "changed the wifi password to salt and vinegar", ""),
        ("Pago ochenta y cinco euros de comunidad", "de comunidad pago 90", ""),
    ],
)
def test_what_remains_reads_as_a_sentence(earlier, later, remains):
    assert what_remains(earlier, later, NO_MODELS) == remains


def test_a_longer_list_is_no_duplicate(gateway, readings):
    readings.pair(THE_OTHER, BOTH, "same")
    readings.pair(BOTH, THE_OTHER, "same")
    gateway.save(THE_OTHER)

    assert gateway.save(BOTH).fact.text == BOTH


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I moved to Porto", "my locker is at Zanzibar gym"),
        ("My tablet passcode is 771204", "changed the safe combination to 31-08-46"),
        ("i take vit b12 w breakfast", "i take vit b6 w breakfast"),
        ("los domingos como con mi mamá", "este domingo no como con mi mamá"),
        ("I eat meat", "I don't eat meat on Fridays"),
    ],
)
def test_a_reader_that_errs_cannot_end_an_unrelated_fact(gateway, readings, earlier, later):
    readings.pair(earlier, later, "replaces")
    gateway.save(earlier)
    gateway.save(later)

    assert texts(gateway.facts()) == [earlier, later]


def test_a_change_that_starts_later_waits_for_its_day(open_gateway, clock):
    gateway, later = open_gateway(timezone="UTC"), "from 1 June I work at Verrow"
    say(gateway, "I work at Pellam")

    assert say(gateway, later).text == f'Saved, from 1 June 2026: "{later}".'
    gateway.save("I work at Oakhurst now")
    assert (texts(gateway.facts()), gateway.conflicts()) == ([later, "I work at Oakhurst now"], [])
    clock("2026-06-01T00:01:00Z")
    assert texts(gateway.facts()) == [later]


def test_todays_value_answers_first_and_outlives_a_change_that_is_taken_back(gateway, clock):
    today, later = "my rate is $85/hr", "raising my rate to 95 starting in June"
    for text in (today, later):
        say(gateway, text)

    assert texts(say(gateway, "whats my rate").used) == [today, later]
    assert texts(say(gateway, "whats my rate from June?").used)[0] == later
    say(gateway, "undo")
    clock("2026-06-02T00:00:00Z")
    assert texts(gateway.facts()) == [today]


def test_a_plan_whose_day_has_come_only_puts_the_old_value_in_doubt(gateway, readings, clock):
    home, plan = "I live in Leeds", "I'm moving to Porto in June"
    readings.pair(home, plan, "replaces")
    for text in (home, plan):
        gateway.save(text)
    assert gateway.conflicts() == []

    clock("2026-06-02T00:00:00Z")

    assert [(each.older.text, each.newer.text) for each in gateway.conflicts()] == [(home, plan)]


def test_a_change_that_was_spoken_of_again_only_puts_the_old_value_in_doubt(open_gateway, clock):
    gateway = open_gateway(embedding_model="off")
    for text in ("I work at Pellam", "from June I work at Verrow", "the Verrow job fell through"):
        gateway.save(text)

    clock("2026-06-02T00:00:00Z")

    assert [each.older.text for each in gateway.conflicts()] == ["I work at Pellam"]


def test_a_change_that_is_rewritten_by_hand_replaces_nothing_on_its_old_day(open_gateway, clock):
    gateway = open_gateway(embedding_model="off")
    for text in ("I work at Pellam", "from June I work at Verrow"):
        gateway.save(text)
    edit(memory_file(gateway), "from June", "from October")
    gateway.facts()

    clock("2026-06-02T00:00:00Z")

    assert texts(gateway.facts()) == ["I work at Pellam", "from October I work at Verrow"]


@pytest.mark.parametrize(
    ("messages", "gone", "kept"),
    [
        (["Acme owes me $2400", "acme paid!"], "2400", "paid"),
        (["Hilltop owes me 900", "hilltop paid 400", "hilltop paid the rest"], "900", "the rest"),
        (["last oil change was at 61,200 miles", "changed the oil today, 66,400"], "61,200", "66,400"),
        (
            ["I'm a nurse at St James's", "I've got a new job, I'm now a teacher at Roundhay School"],
            "nurse",
            "Roundhay",
        ),
        (["Karen is my manager", "Karen left, my new manager is Olu"], "Karen is", "Olu"),
        (["Dan is in Denver this week", "dans back early, hes home"], "Denver", "home"),
        (["I can't stand rap", "I love rap"], "stand", "love"),
        (["Vivo en Sevilla", "Resido en Sevilla", "nos hemos mudado a Cádiz"], "Sevilla", "Cádiz"),
    ],
)
def test_a_change_in_a_conversation_retires_the_old_fact(gateway, messages, gone, kept):
    for message in messages:
        say(gateway, message)

    current = "\n".join(texts(gateway.facts()))
    assert (gone in current, kept in current) == (False, True)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("my rate is $85/hr", "for Brightside i do 70"),
        ("Lupe owes me 600", "lupe paid 250 of it"),
        ("Cedar Lodge owes me 940 for the hedges", "Cedar Lodge paid for the turf"),
        ("Dan lives in Denver", "Dan's back"),
        ("Hostal Luz es mi cliente", "tengo un cliente nuevo, Vinos Roca"),
        ("tengo 12 gallinas", "compré 5 gallinas más"),
        ("mi dentista es la Dra. Quiroga", "mi esposo cambió de dentista, ahora va con el Dr. Paz"),
        ("la cuota del club es 35", "a partir del año que viene la cuota va a ser 42"),
        ("mi consultorio está en la calle Bolívar", "dentro de tres meses paso el consultorio a la avenida Grau"),
        ("my mobile is 555-0141", "work gave me a second phone, its 555-0188"),
        ("my kids are Nico (9) and Luna (5)", "actually nico is size 5"),
        ("no cilantro for me", "soy vegetariana"),
        ("i get 15 days pto", "payday is the 15th"),
        ("We deploy on Tuesdays", "The bins go out on Tuesday"),
        ("I'm allergic to bees", "le tengo miedo a las abejas"),
    ],
)
def test_an_exception_an_addition_or_a_related_fact_keeps_both(gateway, earlier, later):
    gateway.save(earlier)
    gateway.save(later)

    assert texts(gateway.facts()) == [earlier, later]


@pytest.mark.parametrize(
    ("known", "said"),
    [("Soy alérgica a los frutos secos", "Tengo alergia a los frutos secos"), ("Vivo en Sevilla", "Resido en Sevilla")],
)
def test_a_spanish_rewording_is_saved_once(gateway, known, said):
    gateway.save(known)

    assert gateway.save(said).outcome == "duplicate"


def test_a_rewording_that_was_saved_twice_does_not_outlive_a_change(gateway, readings):
    fact, change = gateway.save("my bike is in the shed").fact, "I moved my bike to the garage"
    internals(gateway).store.commit([copy := replace(fact, id=f"{fact.id}2", text="I keep my bike in the shed")])
    readings.pair(fact.text, change, "replaces")
    readings.pair(copy.text, change, "replaces")

    gateway.save(change)

    assert texts(gateway.facts()) == [change]


def test_the_owners_shorter_words_do_not_take_the_place_of_an_agents_fact(gateway, readings):
    readings.pair(fuller := "The build host is zephyrine", "zephyrine", "same")
    gateway.save(fuller, by_agent=True)

    gateway.save("zephyrine")

    assert {*texts(gateway.facts())} == {fuller, "zephyrine"}
