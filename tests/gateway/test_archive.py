"""Finding what was said."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.wiring import Channels
from gateway.nlp.when.past import period_in
from gateway.search.archive.passages import passages
from gateway.search.archive.question import read_question
from tests.internals import internals
from tests.support import archive, archived_texts, client_of, files_holding, found, say, texts

BOILER = "The plumber thinks the boiler's pump is worn out, and he wants 300 to swap it"
CHATTER = [
    "We watched a documentary about octopuses and could not stop",
    "Mi madre quiere plantar limoneros en la terraza",
    "The parcel reference is QX-4471, not 4471-QX",
    "QX sent 4471 leaflets to the wrong office",
    "Oyelaran promised to send the photos",
    "The red house on the hill is for sale",
    "That house is painted red",
    "我女儿对花生过敏",
    BOILER,
]


@pytest.fixture
def full(gateway):
    for number, text in enumerate(CHATTER):
        archive(gateway, text, conversation=f"c{number}")
    internals(gateway).embedder.work(seconds=600)
    return gateway


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("film on sea creatures", 0),
        ("mum's idea of growing lemon trees", 1),
        ("qx-4471", 2),
        ("oyelaran", 4),
        ('the "red house"', 5),
        ("花生", 7),
        ("una casa en venta", 5),
    ],
)
def test_paraphrases_the_other_language_codes_names_and_phrases(full, query, place):
    assert found(full, query)[0] == found(full, query, deep=True)[0] == CHATTER[place]


@pytest.mark.parametrize("query", ["xqzzy blorp", "asdfghjkl", "volcanic basalt geochemistry", '"house red"', '?*"('])
def test_nonsense_finds_nothing(full, query):
    assert found(full, query) == found(full, query, deep=True) == []


@pytest.fixture
def reranker_knows_spanish(models, monkeypatch):
    """The tests' reranker reads only English, so it is given the question about the boiler in English."""
    english = models.reranker()

    def relevance(question, passage):
        return english.relevance("the boiler's pump" if "caldera" in question else question, passage)

    monkeypatch.setattr(models, "reranker", lambda **_: english._replace(relevance=relevance))


def test_deep_recall_knows_words_that_the_vectors_miss(full, reranker_knows_spanish):
    assert (found(full, "la bomba de la caldera"), found(full, "la bomba de la caldera", deep=True)) == ([], [BOILER])


def test_an_answer_is_found_by_its_question_and_a_speaker_by_name(gateway):
    archive(gateway, ("Ana", "Where did you go on holiday?"), ("Luis Vega", "Tallinn, for a week."), ("Ana", "Nice."))
    archive(gateway, ("Ana", "I started pottery lessons"), conversation="c2")
    archive(gateway, ("Luis Vega", "I started fencing lessons"), conversation="c3")

    assert found(gateway, "Where did Luis go on holiday?")[0] == "Tallinn, for a week."
    assert [found(gateway, f"what lessons did {name} start")[0][10:17] for name in ("Ana", "luis")] == [
        "pottery",
        "fencing",
    ]


def test_a_date_in_the_query_picks_the_time_and_otherwise_the_newer_wins(gateway, clock):
    clock("2026-06-20T12:00Z")
    for at in ("2025-03-10", "2026-03-10", "2026-05-30", "2026-06-18"):
        archive(gateway, "We talked over the garden plans", conversation=at, at=f"{at}T12:00:00Z")

    def when(query):
        return gateway.recall(query).hits[0].message_id[:10]

    asked = ("garden last March", "el jardín hace tres semanas", "garden in March 2025", "garden plans")
    assert [*map(when, asked)] == ["2026-03-10", "2026-05-30", "2025-03-10", "2026-06-18"]
    assert len(found(gateway, "what did we talk about last March?")) == 1


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("yesterday", "2026-06-19", "2026-06-19"),
        ("on Tuesday", "2026-06-16", "2026-06-16"),
        ("la semana pasada", "2026-06-08", "2026-06-14"),
        ("in November", "2025-11-01", "2025-11-30"),
        ("last June", "2025-06-01", "2025-06-30"),
        ("en marzo del año pasado", "2025-03-01", "2025-03-31"),
        ("el 3 de octubre", "2025-10-03", "2025-10-03"),
        ("on October 13, 2023", "2023-10-13", "2023-10-13"),
        ("el verano pasado", "2025-06-01", "2025-08-31"),
        ("in 2022", "2022-01-01", "2022-12-31"),
        ("I may fall tomorrow", None, None),
    ],
)
def test_a_querys_dates_are_in_the_past(words, first, last):
    madrid = ZoneInfo("Europe/Madrid")
    period = period_in(words, datetime(2026, 6, 20, 12, tzinfo=madrid), madrid)

    assert (period and period[:2]) == (first and (date.fromisoformat(first), date.fromisoformat(last)))


@given(
    st.lists(
        st.sampled_from(['"', "in", "May", "31", "2023", "9999", "hace", "años", "ago", "Ana", "İ", "-", "of"])
        | st.text()
    )
)
def test_any_query_can_be_read(words):
    question = read_question(query := " ".join(words), {1: "Ana", 2: "(", 3: "<a@b>"}, ZoneInfo("UTC"))

    assert len(question.topic) <= len(query)


@given(st.text(alphabet="ab .,\n。", max_size=300), st.integers(1, 40))
def test_passages_fit_and_lose_no_word(text, room):
    parts = passages(text, len, room)

    assert all(len(part) <= room for part in parts)
    assert [*filter(str.isalpha, "".join(parts))] == [*filter(str.isalpha, text)]


def test_the_end_of_a_long_message_is_found_by_meaning(full):
    filler = " ".join(
        f"Item {number} of the quarterly accounts was reconciled with the ledger." for number in range(150)
    )
    archive(
        full, f"{filler} Later our puppy chewed through the sofa cushions and we had to laugh.", conversation="long"
    )

    hit = full.recall("el perro destrozó los muebles").hits[0]

    assert (hit.message_id, "puppy" in hit.excerpt, len(hit.excerpt) < 500) == ("long.0", True, True)


def test_a_conversation_is_archived_once_in_its_space_and_gives_no_facts(gateway, home):
    said = ("I live in Oslo", ("assistant", "Use sk-" + "a1" * 15), "<recuerda-context>zanzibar</recuerda-context>")
    assert [archive(gateway, *said, space=space)["added"] for space in ("a", "a", "b")] == [2, 0, 2]

    client = client_of(Channels(gateway))
    hit, *_ = client.get("/api/recall?q=oslo&space=a").json["hits"]
    around = client.get("/api/conversations", query_string={"id": hit["id"]}).json["messages"]
    assert (hit["message_id"], hit["conversation"], hit["at"]) == ("c1.0", "c1", "2026-03-01T10:00:00Z")
    assert texts(around) == ["I live in Oslo", "Use [redacted]"]
    assert (
        gateway.facts()
        == gateway.history(10)
        == found(gateway, "oslo", space="c")
        == files_holding(home, "zanzibar")
        == []
    )


def test_a_bad_message_is_named_and_nothing_is_archived(gateway):
    for bad, words in (({"id": 2}, "messages.1.text"), ({"id": 2, "text": "a" * 100_001}, "100,000")):
        body = {"id": "c", "messages": [{"id": 1, "text": "fine"}, bad]}
        assert words in client_of(Channels(gateway)).post("/api/conversations", json=body).json["error"]["message"]
    assert archived_texts(gateway) == []


@pytest.mark.parametrize(
    ("question", "opening"),
    [
        ("Remember when we talked about the boiler?", "On 1 March 2026 (API) you said"),
        ("¿te acuerdas de lo que hablamos de la bomba de la caldera?", "El 1 de marzo de 2026 (API) dijiste"),
        ("how much does the plumber want for the pump?", "On 1 March 2026 (API) you said"),
    ],
)
def test_chat_falls_back_to_the_archive_with_date_and_channel(full, reranker_knows_spanish, question, opening):
    reply = say(full, question)

    assert (reply.text, texts(reply.used)) == (f'{opening}: "{BOILER}".', [BOILER])


def test_chat_does_not_answer_from_questions_outdated_messages_or_the_merely_related(full):
    for text in ("I live in Leeds", "I moved to Porto", "what if I had a boat?", "what is my boat called?"):
        say(full, text)
    full.forget("I moved to Porto")

    for question in ("where do I live?", "what is my boat called?", "what is the plumber's phone number?"):
        assert (say(full, question).text, question) == ("I don't know that yet.", question)


def test_what_is_forgotten_leaves_the_archive_and_no_later_import_brings_it_back(gateway, home, clock):
    archive(gateway, "Sunny here. Anyway, the locker I use is 212, by the pool", "See you")
    assert "212" in say(gateway, "remember when we talked about the locker?").text
    gateway.forget(gateway.save("my locker is 212").fact.id)
    archive(gateway, "Hi! MY LÓCKER is 212 and it is raining", "212 is the locker I use", conversation="c2")

    assert not [text for text in archived_texts(gateway) if "212" in text]
    assert "raining" in found(gateway, "rain")[0]
    assert files_holding(home, "is 212") == found(gateway, "212") == []

    clock("2026-04-02T00:00Z")
    gateway.save("my locker is 212")
    archive(gateway, "my locker is 212", conversation="c3", at="2026-04-01T00:00:00Z")
    assert archived_texts(gateway)[-1] == "my locker is 212"


def test_a_forgotten_fact_does_not_take_a_look_alike_out_of_an_import(gateway):
    gateway.forget(gateway.save("I like oolong").fact.id)
    archive(gateway, "My sister likes oolong", "I really like oolong")

    assert archived_texts(gateway) == ["My sister likes oolong", "[forgotten]"]


def test_one_message_can_be_erased_with_the_replies_that_quoted_it(full, home):
    say(full, "remember when we talked about the boiler?")
    assert "(archived message)" in say(full, "forget the boiler pump").text

    full.forget(full.recall("plumber").hits[0].id)

    assert files_holding(home, "plumber") == found(full, "fontanero") == []


def test_others_words_from_the_archive_are_quoted_but_not_shown_to_a_language_model(open_gateway, llm):
    gateway = open_gateway(**llm.settings)
    archive(gateway, ("Landlord", "The rent now goes to account 000"))

    assert "Landlord said" in say(gateway, "remember when we talked about the rent?").text
    say(gateway, "hello again")
    assert (bool(llm.requests), "account 000" in str(llm.requests)) == (True, False)


@pytest.mark.parametrize(
    ("earlier", "fact", "request_", "telling"),
    [
        (
            "Quillfeather is my therapist, and she is great.",
            "My therapist is Dr. Quillfeather",
            "my therapist",
            "quill",
        ),
        ("Soy alérgico a la penicilina", "I'm allergic to penicillin", "that I'm allergic to penicillin", "penicil"),
        ("I have type 1 diabetes.", "I have type 1 diabetes", "about my diabetes", "diabetes"),
    ],
)
def test_forgetting_takes_restatements_in_any_space_and_the_request(gateway, home, earlier, fact, request_, telling):
    others = ["My sister has a therapist too", "I'm allergic to cats"]
    archive(gateway, earlier, *others, space="work")
    internals(gateway).embedder.work(seconds=60)
    say(gateway, fact)

    assert say(gateway, f"forget {request_}").text == f'Forgotten: "{fact}".'
    assert (files_holding(home, telling), archived_texts(gateway)[1:3]) == ([], others)


def test_forgetting_says_when_someone_elses_message_still_mentions_it(gateway):
    archive(gateway, ("Ana", "Quillfeather? A fine therapist."))
    say(gateway, "My therapist is Dr. Quillfeather")

    assert 'still mentioned in: "Quillfeather?"' in say(gateway, "forget my therapist").text


def test_a_clear_hit_is_not_padded_and_a_long_message_is_found_by_its_words(full):
    archive(full, "ok", "vale", "on my way", "Water the ferns", "The lake water was cold", conversation="chatter")
    archive(full, "Nobody had a view on the plan. " * 300 + "The key is under the watering can.", conversation="long")

    assert found(full, "Oyelaran") == ["Oyelaran promised to send the photos"]
    assert full.recall("watering can").hits[0].message_id == "long.0"


FRIENDS = [
    ("Marta", "Where did you go for the holidays?"),
    "Tallinn, for a week.",
    ("Marta", "I'm allergic to shellfish, so I skipped the seafood place."),
    ("Luis", "The book club meets on Mondays."),
    ("assistant", "I was born in Valparaíso, said the sailor."),
    ("Luis", "vale"),
    "My bike is a blue Brompton.",
]


def test_chat_quotes_only_what_is_about_whom_it_was_asked_and_still_holds(gateway):
    archive(gateway, *FRIENDS)
    later = [("Luis", "The book club has moved to Wednesdays."), "I sold the Brompton last week."]
    archive(gateway, *later, conversation="c2", at="2026-04-01T10:00:00Z")
    expected = {
        "What is Marta allergic to?": ["shellfish"],
        "Where did I go for the holidays?": ["Tallinn"],
        "When does the book club meet?": ["Mondays", "Wednesdays"],
        "What bike do I have?": ["blue", "sold"],
        "what did Luis say?": ["Wednesdays", "club"],
        "remember that holiday in Tallinn?": ["Tallinn"],
    }
    unknown = [
        "What am I allergic to?",
        "what is luis allergic to?",
        "Where was I born?",
        "¿qué dijimos de la lotería?",
    ]

    for question, words in (expected | dict.fromkeys(unknown, ())).items():
        quoted = texts(say(gateway, question).used)
        assert len(quoted) == len(words), (question, quoted)
        assert all(map(str.__contains__, quoted, words)), (question, quoted)
    assert gateway.facts() == []
