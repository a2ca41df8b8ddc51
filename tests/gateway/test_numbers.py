import pytest

from gateway.nlp.parsing.statement import parse


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("sixty-eight", ["68"]),
        ("fourteen hundred dollars", ["1400"]),
        ("two thousand three hundred and five", ["2305"]),
        ("two thousand and twenty", ["2020"]),
        ("between two thousand and three thousand", ["2000", "3000"]),
        ("three hundred and forty-two thousand four hundred and forty-seven", ["342447"]),
        ("doscientas cincuenta cajas", ["250"]),
        ("dos mil diecinueve", ["2019"]),
        ("cuarenta y cinco litros", ["45"]),
        ("four four seven one", ["4471"]),
        ("half past three, las siete menos cuarto", ["3.30", "6.45"]),
        ("two and three, tres y cuatro", ["2", "3", "3", "4"]),
        ("1,860 or 1.860 or 72k or 18 mil", ["1860", "1860", "72000", "18000"]),
        ("-2.25, 0.125 and 20mg on the 5th", ["-2.25", "0.125", "20", "5"]),
        ("one of my cats", []),
    ],
)
def test_numbers_compare_however_they_are_written(text, numbers):
    assert [token.key for token in parse(text).tokens if token.kind == "number"] == numbers
