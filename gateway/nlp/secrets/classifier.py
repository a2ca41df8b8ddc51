"""Decides whether a text gives a password, a code, a recovery phrase, or an ID, card or account number.

Two scores are averaged: a small network's on the sentence embedding, which works across languages, and a logistic
regression's on character n-grams. Without the models, the n-grams and the word rules decide.
"""

import re
from binascii import crc32
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from gateway.models.encoders import Encoder
from gateway.models.loaded import LoadedModels
from gateway.nlp.parsing.clauses import sentences
from gateway.nlp.parsing.statement import parse
from gateway.nlp.secrets.rules import gives_a_secret, is_sensitive
from layers.contract import Vector
from layers.words import content_words, fold

VERSION = "2"  # raise it after fitting again, so that what is stored is judged again
WEIGHTS = Path(__file__).with_name("classifier.safetensors")
BUCKETS, SHORT, WINDOW = 4096, 80, 8  # n-gram hash buckets; characters; words
# Log-odds thresholds: in general, if the word rules flag it too, by n-grams alone, and to run the embedding.
SECRET, SECRET_IF_FLAGGED, SECRET_BY_LETTERS, WORTH_EMBEDDING = -0.75, -2.5, 2.0, -2.0
SURE = 2.0  # above this, the tagger cannot overrule it

_SUMS = ("owed", "owes", "payment", "cost", "rate", "income")
_MASK = "1234"
_PRICE = re.compile(r" [$€£]?\d{1,3}[.,]\d\d\b(?![.,-]?\w)")
# A word with digits, unless it is a small number, a time, a date or an email address.
_VALUE = re.compile(
    r"""(?<![!-~]) (?=[!-~]*\d)
    (?! (?:\d\d?(?:[:/]\d\d?|[a-z]{0,2}) | (?:19|20)\d\d-\d\d-\d\d | \d\d?[./]\d\d?[./](?:19|20)\d\d)
        [.,]? (?![!-~]|[ ]\d) | [!-~]+@\w+\. )
    [!-~]+ (?:[ ]\d[!-~]*)*""",
    re.ASCII | re.VERBOSE,
)
_TWELVE_WORDS = re.compile(r"(?:,? [^\W\d]{3,9}){12,24}\W?$")
_LAST_WORD = re.compile(r"(?<![A-Za-zÀ-ž])[A-Za-zÀ-ž]+(?=[^A-Za-zÀ-ž]*$)|(?<= )\w+(?=\W*$)")
_SHAPES = [
    re.compile(pattern, re.ASCII)
    for pattern in (r"\d", r"\d{3}", r"(?:\d[ .-]?){7}", r"[a-z]{3}\W?\d|\d[a-z]{3}", r"\w[!#$%&*]\w|\d[!#*]", "[:=]")
]
_PAUSE = re.compile(r"[,，、] ?(?=\D)| [-–—] | (?:and|but|y|pero) ")


def is_secret(text: str, nlp: LoadedModels, *, is_about_software: bool = False) -> bool:
    """Whether the text gives a secret. Notes on software often mention passwords, so they need stronger evidence."""
    if not nlp.available and (gives_a_secret if is_about_software else is_sensitive)(text):
        return True
    return any(_is_secret(part, nlp, is_about_software, len(text) <= SHORT) for part in _parts(text))


def is_plainly_secret(text: str) -> bool:
    """Whether both the word rules and the n-gram score find a secret. It needs no embedding model."""
    return gives_a_secret(text) and _by_letters(text[: 3 * SHORT]) > SECRET_BY_LETTERS


def letters(sentence: str) -> Vector:
    """Returns the sentence's hashed character n-grams, and features for the shapes of its values."""
    text, runs = f" {fold(_VALUE.sub('0', sentence))} ", np.zeros(BUCKETS, np.float32)
    for size in (3, 5) if text.isascii() else (2, 3, 5):
        runs[[crc32(text[at : at + size].encode()) % BUCKETS for at in range(len(text))]] = 1
    return np.concatenate([runs / np.linalg.norm(runs), _shapes(sentence) / 3])


def vectors(sentence: str, encoder: Encoder) -> Vector:
    """Returns the network's input: two embeddings of the sentence, and features for the shapes of its values.

    Values are masked so that the label decides the meaning. A password may be any word, so a sentence with no value to
    mask is embedded a second time with its last word masked.
    """
    masked = _VALUE.sub(_MASK, sentence)
    first = encoder.encode_once(masked)
    second = first if _MASK in masked else encoder.encode_once(_LAST_WORD.sub(_MASK, masked, count=1))
    return np.concatenate([3 * first, 3 * second, _shapes(sentence)])


def _shapes(sentence: str) -> Vector:
    return np.array([1.5 * bool(shape.search(sentence.lower())) for shape in _SHAPES], np.float32)


def _parts(text: str) -> Iterator[str]:
    """Yields each sentence and, for long ones, its clauses and the words up to each value.

    The rest of a long sentence would otherwise hide the secret.
    """
    for sentence in sentences(text):
        yield sentence[: 3 * SHORT]
        run = _TWELVE_WORDS.search(sentence[: 5 * SHORT])
        if run and len(content_words(run[0])) >= len(run[0].split()) - 1:
            yield f"{sentence[: run.start()]} {_MASK}"  # words with no grammar, as in a recovery phrase
        for clause in _PAUSE.split(sentence) if len(sentence) > SHORT / 2 else ():
            words = clause.split()
            yield clause[: 3 * SHORT]
            for at in range(WINDOW, len(words)):
                if len(words[at]) > 3 and (at == len(words) - 1 or _VALUE.match(words[at])):
                    yield " ".join(words[at - WINDOW + 1 : at + 1])[: 3 * SHORT]


@lru_cache(maxsize=4096)
def _is_secret(part: str, nlp: LoadedModels, is_about_software: bool, is_alone: bool) -> bool:
    weights, has_value = _weights(), bool(_VALUE.search(part))
    by_letters = _by_letters(part)
    is_flagged = gives_a_secret(part) if is_about_software else is_sensitive(part)
    is_likely = by_letters > 0 if has_value else is_alone and len(part.split()) < WINDOW
    if is_about_software and not (is_flagged or is_likely):
        return False
    if not nlp.available:
        return by_letters > SECRET_BY_LETTERS
    if not (is_alone or is_flagged or by_letters > WORTH_EMBEDDING - 2 * has_value):
        return False
    hidden = np.maximum(vectors(part, nlp.default_encoder) @ weights["hidden"] + weights["hidden_bias"], 0)
    score = (by_letters + (hidden @ weights["output"] + weights["output_bias"]).item()) / 2
    caution = (2.5 if has_value else 0.75) if is_about_software else 0
    if is_flagged:
        return bool(score > SECRET_IF_FLAGGED)
    return bool(score > SECRET + caution) and not ((score < SURE or _PRICE.search(part)) and _is_a_sum(part, nlp))


def _is_a_sum(sentence: str, nlp: LoadedModels) -> bool:
    """Whether the tagger is sure that the number is money, as in "Acme me debe 2400".

    It knows only English and Spanish, so the sentence must have a verb of one of them.
    """
    attributes = nlp.tagger.tag(sentence).labels["attribute"]
    is_money = sum(attributes[name] for name in _SUMS) > 0.7 and attributes["code"] + attributes["number"] < 0.05
    return is_money and parse(sentence).verb_at is not None and not _SHAPES[2].search(sentence)


def _by_letters(sentence: str) -> float:
    return float((letters(sentence) @ _weights()["letters"] + _weights()["letters_bias"]).item())


@cache
def _weights() -> dict[str, Vector]:
    return {name: array.astype(np.float32) for name, array in load_file(WEIGHTS).items()}
