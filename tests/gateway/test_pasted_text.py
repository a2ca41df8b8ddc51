"""In an import, role-play and pasted text are not the owner's life. What the owner says beside them still is."""

import pytest

from gateway.base.importing import archived
from gateway.facts.import_extraction import ImportFactExtractor
from gateway.nlp.imports.pasted_text import own_statements
from layers.fact import now
from tests.internals import internals
from tests.support import texts

EN, ES = "I live in Oslo with my two sons.", "Vivo en Oslo con mis dos hijos."

NOT_OWN = [
    f"Pretend I am a retired spy. {EN}",
    f"For a job interview, let's role-play. {EN}",
    f"You are a wizard and I am your apprentice. {EN}",
    f"I want you to act as an interviewer. I will be the candidate. {EN}",
    f"Suppose I won the lottery. {EN} What should I buy?",
    f"hey can you translate this: {EN}",
    f"Quick one. Make this sound more formal:\n\n{EN}",
    f"{EN}\n\nTranslate to Spanish please",
    f"{EN} Fix the grammar.",
    f"Is this sentence correct? {EN}",
    f"how do you say {EN}",
    f"My sister sent me this: {EN} What do I answer?",
    f"Here's the email from the tenant\n\n{EN}",
    f"Dear Ms Hall,\n\n{EN}\n\nYours, Tom",
    f"Write a short story in the first person. {EN}",
    f"What does she mean?\nMarta: {EN}",
    f"I need this in German for a form. {EN}",
    f"Necesito una versión más formal de esto. {ES}",
    f"Finge que soy un espía. {ES}",
    f"Vamos a jugar a que eres mi jefe. {ES}",
    f"Imagínate que me toca la lotería. {ES}",
    f"¿Me puedes traducir esto al inglés? {ES}",
    f"{ES} Tradúcelo al francés.",
    f"Corrígeme las faltas: {ES}",
    f"Mi tía me escribió esto:\n{ES}",
    f"Querida Ana:\n{ES}",
    f"Escribe un cuento en primera persona. {ES}",
]
OWN = [
    f"{EN} Translate this for me: the cat is black",
    f"Act as a financial adviser. {EN} How much should I save?",
    f"Write a cover letter for me. {EN}",
    f"Write a bedtime story for my kids. {EN}",
    f"{EN} Summarize the latest research on sleep.",
    f"Here's my situation: {EN}",
    f"Remember this: {EN}",
    f"Context: {EN}",
    f"Make a note: {EN}",
    f"Write this down: {EN}",
    f"I translate and edit novels for a living. {EN}",
    f"You are wrong. {EN}",
    f"Pretend I am a king. In real life, {EN}",
    f"{EN} How can I fix this?",
    f"Hi ChatGPT,\n{EN}",
    f"Actúa como nutricionista. {ES}",
    f"{ES} Traduce esto: el gato es negro",
    f"Escribe un menú semanal. {ES}",
    f"Soy traductora y corrijo textos. {ES}",
]


@pytest.mark.parametrize("prompt", NOT_OWN + OWN)
def test_only_what_the_owner_says_of_themselves_is_kept(models, prompt):
    assert ("Oslo" in own_statements(prompt, models.loaded, "prompt")) == (prompt in OWN)


@pytest.mark.parametrize(
    ("earlier", "is_own"),
    [
        (["Let's roleplay", "I draw my sword"], False),
        (["Let's roleplay", "ok, stop the roleplay"], True),
        (["Traduce todo lo que escriba", "Hola"], False),
        (["Proofread the following text:"], False),
        (["Proofread the following text:", "Their going home"], True),
        (["Translate this: good morning"], True),
    ],
)
def test_role_play_lasts_until_it_is_called_off(models, earlier, is_own):
    assert ("Oslo" in own_statements(EN, models.loaded, "prompt", earlier)) == is_own


@pytest.mark.parametrize(
    ("channel", "said"),
    [
        ("chatgpt", ["Let's roleplay", "I live in Oslo", "Out of character: I live in Porto"]),
        ("chatgpt", ["I live in Oslo", "assistant|Here's the translation: Vivo en Oslo", "I live in Porto"]),
        ("notes", ["Dear Tom,", "I live in Oslo", "Love, Gran", "I live in Porto"]),
        ("mbox", ["Dear Tom,\nI live in Porto"]),
    ],
)
def test_a_message_is_mined_in_the_light_of_its_conversation(gateway, channel, said):
    turns, at = [each.rpartition("|") for each in said], now()
    messages = [archived(channel, "c", str(n), who or "user", text, at) for n, (who, _, text) in enumerate(turns)]
    parts = internals(gateway)
    parts.ingester.add(messages)
    extractor = ImportFactExtractor(parts.store, parts.ingester, parts.saver, parts.models)

    assert (extractor.mine(messages), texts(gateway.facts())) == (1, ["I live in Porto"])
