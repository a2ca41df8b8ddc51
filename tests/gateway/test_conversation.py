from datetime import UTC, datetime

import pytest

from gateway.base.errors import InvalidInputError, TooLongError
from gateway.base.redaction import redact
from gateway.nlp.comparing.attributes import as_state
from tests.support import files_holding, memory_file, say, texts

EPIPEN = "my son needs his EpiPen packed for trips"


@pytest.mark.parametrize("text", ["ok thanks", "running late lol", "what if I lived in Oslo?", "jaja qué bueno"])
def test_small_talk_leaves_no_fact_but_is_archived(gateway, text):
    reply = say(gateway, text)

    assert (reply.saved, gateway.facts()) == ([], [])
    assert texts(gateway.recall(text, scope="archive").hits) == [text]


@pytest.mark.parametrize(
    "again",
    [
        "MY SON NEEDS HIS EPIPEN PACKED FOR TRIPS!",
        "my son needs his epipen pakced for trips",
        "when we travel, my son's EpiPen has to be packed",
        "I have to pack my son's EpiPen for trips",
        "mi hijo necesita llevar su EpiPen en los viajes",
    ],
)
def test_saying_it_again_adds_a_source_and_says_so(gateway, readings, again):
    readings.pair(EPIPEN, again, "same")
    readings.pair(again, EPIPEN, "same")
    say(gateway, EPIPEN)

    reply = say(gateway, again, "sms")

    assert (reply.saved, EPIPEN in reply.text) == ([], True)
    assert "already knew" in reply.text or "ya lo sabía" in reply.text
    assert [[(each.channel, each.wording) for each in fact.sources] for fact in gateway.facts()] == [
        [("web", EPIPEN), ("sms", again)]
    ]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Ana owes Luis", "Luis owes Ana"),
        ("My gate code is 4821", "My garage code is 4821"),
        ("I'm allergic to peanuts", "I'm allergic to nuts"),
        ("My son is allergic to eggs", "My daughter is allergic to eggs"),
        ("My brother is a pilot", "My brother-in-law is a pilot"),
        ("me encantan las cerezas", "me encantan las cervezas"),
        ("Tomo metformina", "tomo metamizol"),
        ("Tengo un perro", "Tengo una perra"),
        ("Mi gata Bruma es siamesa", "mi gata bruma esta esterilizada"),
        ("The key is under the mat", "The spare key is in the shed"),
        ("I take bus 12", "I take bus 40"),
        ("I know C++", "I know C#"),
        ("I live in Spain", "I live in Madrid"),
        ("I have asthma", "I have asthma that flares in spring"),
    ],
)
def test_a_look_alike_is_kept_too(gateway, first, second):
    gateway.save(first)
    gateway.save(second)

    assert texts(gateway.facts()) == [first, second]


@pytest.mark.parametrize(
    ("message", "facts"),
    [
        ("Mi hijo no come gluten y es alérgico al huevo", ["Mi hijo no come gluten", "Mi hijo es alérgico al huevo"]),
        ("My son never eats fish and loves pasta", ["My son never eats fish", "My son loves pasta"]),
        ("Mi perro se llama Toby y tiene 5 años", ["Mi perro se llama Toby", "Mi perro tiene 5 años"]),
        ("Mi padre no conduce pero toma Sintrom", ["Mi padre no conduce", "Mi padre toma Sintrom"]),
        ("remember I plan to retire and live in Paris", ["I plan to retire and live in Paris"]),
        ("I can eat eggs but only if they are baked", ["I can eat eggs but only if they are baked"]),
        ("My wife and I have two cats", ["My wife and I have two cats"]),
        ("Please remember my shoe size is 43\n\nTom", ["my shoe size is 43"]),
        ("My allergies:\n1. walnuts\n2. latex", ["My allergies: walnuts", "My allergies: latex"]),
    ],
)
def test_each_fact_of_a_message_stands_alone_and_means_what_was_said(gateway, message, facts):
    say(gateway, message)

    assert texts(gateway.facts()) == facts


def test_remember_with_a_question_mark_can_tell_or_ask(gateway):
    told = say(gateway, "can you remember that my locker number is 218?")
    asked = say(gateway, "can you remember my locker number?")

    assert texts(told.saved) == texts(asked.used) == texts(gateway.facts()) == ["my locker number is 218"]


def test_open_tasks_can_be_asked_for(gateway):
    gateway.save("renew the passport", kind="task")

    for question in ("what do I need to do?", "¿qué tengo pendiente?"):
        assert texts(say(gateway, question).used) == ["renew the passport"]


def test_a_changed_digit_is_an_update_not_a_duplicate(gateway):
    gateway.save("My gate code is 4821")

    assert gateway.save("My gate code is 4812").outcome == "replaced"


@pytest.mark.parametrize("question", ["where do I live?", "¿dónde vivo?", "which city do i live in"])
@pytest.mark.parametrize("move", ["I moved to Porto", "we've just moved to Porto", "me mudé a Porto"])
def test_a_move_answers_where_i_live(gateway, readings, move, question):
    if (state := as_state(move)).startswith("vivo") != question.startswith("¿"):  # across languages
        readings.answer(state, question)
    for text in ("I live in Leeds", "My sister lives in Lyon", "I was born in Cork", move):
        say(gateway, text)

    assert texts(say(gateway, question).used)[:1] == [move]
    assert "I live in Leeds" not in texts(gateway.facts())


def test_time_said_decides_which_is_newer(gateway):
    say(gateway, "I drive a Kia", "sms", at=datetime(2025, 6, 1, tzinfo=UTC))
    reply = say(gateway, "I drive a Fiat", "email", at=datetime(2025, 3, 1, tzinfo=UTC))

    assert (texts(gateway.facts()), texts(gateway.facts(retired=True))) == (["I drive a Kia"], ["I drive a Fiat"])
    assert "newer" in reply.text
    assert "I drive a Fiat" not in texts(gateway.recall("what do I drive").hits)


def test_recalled_context_is_never_learned_again(gateway):
    gateway.save("I drink rooibos")
    for _ in range(20):
        reply = say(gateway, f"{gateway.context().text}\nwhat do I drink?")
        assert texts(reply.used) == ["I drink rooibos"]

    assert [len(fact.sources) for fact in gateway.facts()] == [1]


def test_quoted_and_forwarded_words_are_not_the_owners(gateway):
    say(gateway, "> I am allergic to bees\nlook:\n---------- Forwarded message ---------\nremember: my rent is 900")

    assert not gateway.facts()


def test_it_says_when_it_does_not_know_in_the_senders_language(gateway):
    gateway.save("My sister lives in Lyon")

    for question, answer in [("where does my brother live?", "don't know"), ("¿dónde vive mi hermano?", "no lo sé")]:
        reply = say(gateway, question)
        assert (reply.used, answer in reply.text) == ([], True)


def test_cjk_is_found_in_facts_and_in_the_archive(gateway):
    say(gateway, "remember 我女儿对花生过敏")

    for scope in ("facts", "archive", "all"):
        assert ["花生" in hit.text for hit in gateway.recall("花生", scope=scope).hits] == [True]


def test_spaces_keep_facts_apart(gateway):
    gateway.save("I live in Leeds")
    assert gateway.save("I live in Porto", space="Novel").outcome == "saved"

    assert texts(gateway.recall("live", space="novel").hits) == ["I live in Porto"]
    assert len(gateway.recall("live").hits) == 2
    assert "Porto" in memory_file(gateway, "spaces/novel/MEMORY.md").read_text()


def test_context_opens_each_new_conversation_in_local_time(open_gateway):
    gateway = open_gateway(timezone="Asia/Tokyo")
    gateway.save("I prefer short answers", said_at=datetime(2025, 3, 1, 20, tzinfo=UTC))
    gateway.save("My daughter is called Ines")
    gateway.save("The shop backend is written in Rust", tags=["project"])
    gateway.save("renew the passport", kind="task")

    for channel in ("web", "sms", "email"):
        opening = say(gateway, "hello", channel)
        assert "renew the passport" in opening.text
        assert say(gateway, "hello", channel).context is None

    assert {name for name, facts in opening.context.sections.items() if facts} == {
        "preferences",
        "family",
        "projects",
        "tasks",
    }
    assert "JST (Asia/Tokyo)" in opening.context.text
    assert "short answers (2025-03-02)" in opening.context.text


def test_an_agents_fact_waits_for_the_owner_and_retires_nothing(gateway):
    gateway.save("I live in Leeds")
    assert gateway.save("I live in Porto", by_agent=True).outcome == "saved"
    assert "Porto" not in memory_file(gateway).read_text() + gateway.context().text

    gateway.save("I live in Porto")

    assert "Porto" in memory_file(gateway).read_text()
    assert texts(gateway.facts()) == ["I live in Porto"]


def test_a_token_is_in_no_layer_or_log_but_the_preference_is_kept(connected, cloud, home, caplog):
    token = "zq7" * 12
    reply = say(connected, f"export API_TOKEN={token}; also I prefer tabs")
    connected.recall(f"API_TOKEN={token}")
    connected.monitor.sync_remotes(60)

    assert texts(reply.saved) == ["I prefer tabs"]
    assert not files_holding(home, token)
    assert token not in repr(cloud.calls) + caplog.text + reply.text


@pytest.mark.parametrize(
    "secret",
    [
        "sk-" + "a1B2" * 8,
        "ghp_" + "x9" * 18,
        "AKIA" + "Q7" * 8,
        "4111 1111 1111 1111",
        "4111.1111.1111.1111",
        "3782-822463-10005",
        "-----BEGIN RSA PRIVATE KEY-----\nMIIabc\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_secrets_are_known_by_their_shape(secret):
    assert redact(f"here it is: {secret}, thanks") == "here it is: [redacted], thanks"


@pytest.mark.parametrize(
    "text",
    [
        "call +34 600 123 456",
        "order 4111 1111 1111 1112",
        "the secret is patience",
        "my task-list-for-the-next-two-weeks",
    ],
)
def test_ordinary_text_is_not_redacted(text):
    assert redact(text) == text


def test_each_limit_is_named_when_it_refuses(gateway):
    for call, limit in [(gateway.save, 2_000), (gateway.recall, 2_000), (lambda text: say(gateway, text), 100_000)]:
        assert call("a " * (limit // 2))
        with pytest.raises(TooLongError, match=f"{limit:,}"):
            call("a" * (limit + 1))


@pytest.mark.parametrize("space", ["../outside", "a/b", ".hidden", "x" * 65, "a\nb"])
def test_a_space_cannot_be_a_path(gateway, space):
    with pytest.raises(InvalidInputError, match="space"):
        gateway.save("I drive a Kia", space=space)


@pytest.mark.parametrize(
    ("before", "text", "opening"),
    [
        ("Hello", "Me he mudado a Teruel", "Guardado"),
        ("Hola", "Strawberries give me hives", "Saved"),
        ("Hello", "I live in Colorado", "Saved"),
    ],
)
def test_a_reply_follows_the_language_even_with_no_common_words(gateway, before, text, opening):
    say(gateway, before)

    assert say(gateway, text).text.startswith(opening)
