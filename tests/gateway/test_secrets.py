"""Secrets are known by their meaning, on every way in, and stay on the machine."""

import copy
import json
import re

import pytest

from gateway.base.message import Message, Waiting
from gateway.base.redaction import redact
from gateway.llm.model import RedactedStream
from gateway.models.loaded import NO_MODELS
from gateway.nlp.secrets.classifier import is_secret
from layers.fact import Fact
from tests.internals import internals
from tests.plugins import remote
from tests.support import append, archive, cloud_settings, memory_file, say, texts

GERMAN, FRENCH = "mein Passwort ist Sonnenblume", "mon mot de passe est tournesol"
KEY = "sk-" + "a1" * 15


def private_texts(gateway):
    return [fact.text for fact in gateway.facts() if fact.private]


def in_cloud(gateway):
    remote(gateway).send()
    remote(gateway).send()
    return texts(remote(gateway).layer.list("personal"))


def test_secrets_are_told_from_ordinary_facts(models):
    secrets = [GERMAN, FRENCH, "a minha senha é girassol", "my passport number is 548812093", "mi DNI es 45120988K"]
    secrets.append("We finally moved into the flat on Elm Street last weekend and the door downstairs opens with 4471")
    ordinary = ["I use a password manager", "my postcode is SW1A 2AA", "my locker is 212", "I forgot my password"]

    assert [each for each in secrets + ordinary if is_secret(each, models.loaded)] == secrets


def test_a_secret_stays_local_on_every_way_in(connected, cloud):
    connected.save(GERMAN)
    say(connected, "o código do portão é 6093")
    connected.editor.change(connected.save("I drink mate").fact.id, text="il mio numero di conto è 532013000")
    append(memory_file(connected), f"\n- {FRENCH}\n- I drink rooibos\n")
    internals(connected).store.catch_up()

    assert in_cloud(connected) == ["I drink rooibos"]
    assert len(private_texts(connected)) == 4
    assert not re.search("Sonnenblume|6093|532013000|tournesol", memory_file(connected).read_text())


def test_nothing_is_sent_until_the_model_has_judged_it(open_gateway, cloud, models):
    late = copy.copy(models)
    late.loaded, late.state = NO_MODELS, "downloading"
    gateway = open_gateway(late, **cloud_settings(cloud))
    gateway.save("I drink rooibos")
    secret = gateway.save("сейф відкривається кодом 4471").fact
    assert in_cloud(gateway) == []

    late.loaded, late.state = models.loaded, "ready"
    assert (in_cloud(gateway), private_texts(gateway)) == (["I drink rooibos"], [secret.text])


def test_a_secret_that_was_stored_as_ordinary_moves_and_leaves_the_cloud(connected):
    old = Fact(GERMAN)
    internals(connected).store.commit([old])
    remote(connected).layer.put([old])

    assert (private_texts(connected), in_cloud(connected)) == ([GERMAN], [])
    assert GERMAN in memory_file(connected, "private.md").read_text()


def test_qdrant_gets_no_secret_fact_or_message(open_gateway, tmp_path):
    gateway = open_gateway(qdrant_url=str(tmp_path / "qdrant"))
    archive(
        gateway, "Our puppy chewed up the sofa", f"Wir sind im Urlaub. Bitte die Blumen gießen, danke dir! {GERMAN}"
    )
    append(memory_file(gateway), "\n- o código do portão é 6093\n- I drink rooibos\n")
    gateway.catch_up()
    qdrant = remote(gateway, "qdrant")
    gateway.monitor.sync_remotes(60)

    assert (texts(qdrant.layer.list()), qdrant.layer.archive.count()) == (
        ["I drink rooibos"],
        1,
    )


def test_the_owner_can_overrule_it_until_the_words_change(connected):
    fact = connected.editor.change(connected.save(GERMAN).fact.id, private=False).fact

    assert (private_texts(connected), in_cloud(connected)) == ([], [GERMAN])
    assert connected.editor.change(fact.id, text=FRENCH).fact.private


@pytest.mark.parametrize("name", ["MEMORY.md", "topics/home.md"])
def test_secrets_typed_by_hand_move_and_the_rest_stays(gateway, name):
    path = memory_file(gateway, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "# Home\n\nWe rent. The alarm code is 55210. Bins go out on Tuesday.\n\n"
        f"- **{GERMAN}** <!-- since May -->\n  - change it yearly\n- Router\n  - password is tulip88\n"
        f"- Stripe: {KEY}\n\n## Passwörter\n\n- Netflix: Fr0sch77x\n\n## Code style\n\n- I like tabs\n\n"
        "| Site | Password |\n|---|---|\n| Bank | marmot |\n\nGate code:\n90817\n"
    )
    ordinary = [fact.text for fact in gateway.facts() if not fact.private]
    left, moved = path.read_text(), memory_file(gateway, "private.md").read_text()
    secrets = ["55210", f"**{GERMAN}** <!-- since May -->", "Router: password is tulip88", KEY, "marmot", "90817"]

    assert ordinary == ["change it yearly", "I like tabs"]
    assert [each for each in secrets if each not in moved] == []
    assert not re.search("55210|Sonnenblume|tulip88|a1a1|marmot|90817|Fr0sch", left)
    assert "We rent. Bins go out on Tuesday." in left
    assert "## Passwörter\n\n- Netflix: Fr0sch77x" in moved
    assert "90817" in say(gateway, "what is the gate code?").text


def test_a_reply_written_before_a_fact_became_private_is_not_shown_again(open_gateway, llm):
    gateway = open_gateway(**llm.settings)
    fact = gateway.save("My sister Ana is pregnant").fact
    gateway.save("Ana plays the cello")
    llm.reply = "Compra algo de bebé."
    say(gateway, "any shopping ideas")
    gateway.editor.change(fact.id, private=True)
    llm.reply = "Bach, perhaps."
    llm.requests.clear()
    for message in (FRENCH, "my sister Ana is expecting a baby", "suggest some music for Ana", "tell me a joke"):
        say(gateway, message)

    assert not re.search("Compra|pregnant|expecting|tournesol", json.dumps(llm.requests))
    assert all(each in llm.prompts[-1] for each in ("Ana plays the cello", "music for Ana", "Bach, perhaps."))


@pytest.mark.parametrize("size", [1, 3, 7, 1000])
@pytest.mark.parametrize(
    "secret",
    [
        KEY,
        "4111 1111 1111 1111",
        "token: " + "ab12" * 6,
        "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_a_secret_split_across_pieces_is_never_shown(secret, size):
    text, shown = f"Here it is, {secret} and that is all.", []
    stream = RedactedStream(shown.append)
    for start in range(0, len(text), size):
        stream.add(text[start : start + size])
    before_the_end = "".join(shown)
    stream.finish()

    assert ("".join(shown), "[redacted] and that is" in before_the_end) == (redact(text), True)


def test_a_streamed_reply_is_redacted(open_gateway, llm):
    llm.reply, shown = f"Try {KEY} there.", []
    open_gateway(**llm.settings).receive(Message("web", "hello"), Waiting(shown.append))

    assert "".join(shown) == "Try [redacted] there."


def test_the_title_of_a_new_file_is_not_searched_for_secrets(gateway):
    """A space's name can look like a code."""
    markdown = internals(gateway).store.markdown
    markdown.put([Fact("The deploy is on Tuesdays", space="shop-g0a1b2c")])

    assert markdown.passages() == []
