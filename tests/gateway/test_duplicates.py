"""The word rules that decide a duplicate before the reader is asked, or overrule it."""

import pytest

from gateway.models.loaded import NO_MODELS
from gateway.nlp.comparing import relations
from gateway.nlp.comparing.duplicates import is_same


@pytest.mark.parametrize(
    ("known", "said"),
    [
        ("My dentist is Dr Okafor", "dentist: dr okafor"),
        ("I drink rooibos", "btw I drink rooibos!"),
        ("I am allergic to penicillin", "I'm allergic to penicillin, by the way."),
        ("Mi dentista es la doctora Soto", "dentista doctora soto"),
        ("I water the ferns every two weeks", "water the ferns every 2 weeks"),
    ],
)
def test_the_same_words_are_a_duplicate_without_a_reader(known, said):
    assert is_same(known, said, NO_MODELS)


@pytest.mark.parametrize(
    ("known", "said"),
    [
        ("My locker is 212", "My locker is 221"),
        ("Ana owes Luis", "Luis owes Ana"),
        ("Talleres Roa me debe 640", "le debo 640 a Talleres Roa"),
        ("Yo le hago la compra a Fina", "fina me hace la compra"),
        ("Mi supervisora es Yolanda", "Yo soy la supervisora de Yolanda"),
        ("I eat meat", "I don't eat meat"),
        ("I see my therapist twice a week", "I see my therapist every two weeks"),
        ("Riego cada tres semanas", "Riego tres veces por semana"),
        ("I take it every 3 days", "I take it 3 times a day"),
    ],
)
def test_another_detail_is_no_duplicate_whatever_the_reader_says(monkeypatch, known, said):
    monkeypatch.setattr(relations, "chances", lambda *_: {"same": 1.0, "replaces": 0.0, "distinct": 0.0})

    assert not is_same(known, said, NO_MODELS)
