"""Facts, messages and questions in any number, put together from the model-labelled examples."""

import random
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count, islice

import numpy as np

from gateway.app.gateway import Gateway
from gateway.base.importing import archived
from gateway.base.message import Message
from gateway.models.encoders import Encoder
from gateway.models.labels import CLAUSE_LABELS, TOPICS
from gateway.models.loaded import NO_MODELS
from gateway.nlp.messages.tags import tags_for
from gateway.store.embedding_versions import packed
from layers.contract import Vector
from layers.fact import Fact, Source
from tests.internals import internals
from training import examples

START, PER_CONVERSATION = datetime(2024, 1, 1, tzinfo=UTC), 25


@cache
def sentences(*labels: str) -> list[str]:
    found = [text for text, label in examples.clauses() if label in labels]
    return random.Random(0).sample(found, len(found))


def questions() -> Iterator[str]:
    """Each differs from every other, so that no cache answers it."""
    return iter(dict.fromkeys(row.direct for row in examples.answers("mixed")))


def new_facts() -> Iterator[str]:
    return iter(dict.fromkeys(row.fact for row in examples.answers("mixed")))


def messages(number: int) -> list[tuple[Message, list[str]]]:
    """Each of one to three sentences, which are given beside it."""
    chance, pool, made = random.Random(1), sentences(*CLAUSE_LABELS), []
    for place in range(number):
        said, conversation = chance.sample(pool, chance.randint(1, 3)), place // PER_CONVERSATION
        at, speaker = START + timedelta(hours=4 * conversation), ("user", "assistant")[place % 2]
        made.append((archived("api", str(conversation), str(place), speaker, ". ".join(said), at), said))
    return made


def fill(gateway: Gateway, fact_count: int, message_count: int) -> None:
    """Straight into the stores. The vectors are synthetic: each is the mean of the real ones of its sentences."""
    services = internals(gateway)
    nlp, store = services.models.loaded, services.store
    assert nlp.available
    facts = [*islice(_facts(), fact_count)]
    store.commit([fact for fact, _ in facts])
    vectors = np.stack([_mean(nlp.encoder, said) for _, said in facts])
    store.vectors.put(nlp.name, [fact for fact, _ in facts], vectors)

    services.embedder.rebuild()
    made = messages(message_count)
    store.archive.put([message for message, _ in made])
    parts = {message.text: said for message, said in made}
    while waiting := store.embedding_versions.waiting(store.embedding_versions.all()[0], 5_000):
        store.embedding_versions.fill([(each, packed(_mean(nlp.encoder, parts[each.text])[None])) for each in waiting])


def _facts() -> Iterator[tuple[Fact, list[str]]]:
    chance, pool = random.Random(2), sentences(*TOPICS)
    for number in count():
        said = [pool[number % len(pool)], *chance.sample(pool, number >= len(pool))]
        text, at = "; ".join(said), START + timedelta(hours=number)
        yield Fact(text, tags=tags_for(text, NO_MODELS), said_at=at, sources=(Source("api", text, at),)), said


def _mean(encoder: Encoder, said: Sequence[str]) -> Vector:
    total = np.sum([_vector(encoder, each) for each in said], axis=0)
    return np.asarray(total / np.linalg.norm(total), np.float32)


@cache
def _vector(encoder: Encoder, text: str) -> Vector:
    return encoder.encode_once(text)
