"""Converts numbers and times in words to digits: "sixty-eight", "dos mil diecinueve", "half past three"."""

import re
from collections.abc import Sequence

from gateway.nlp.lexicon import synonyms

NUMBER_WORDS = synonyms("""
    0 zero cero, 1 one uno, 2 two dos, 3 three tres, 4 four cuatro, 5 five cinco, 6 six seis, 7 seven siete,
    8 eight ocho, 9 nine nueve, 10 ten diez, 11 eleven, 12 twelve doce dozen docena, 13 thirteen trece,
    14 fourteen catorce, 15 fifteen quince, 16 sixteen dieciseis, 17 seventeen diecisiete, 18 eighteen dieciocho,
    19 nineteen diecinueve, 20 twenty veinte, 21 veintiuno veintiun, 22 veintidos, 23 veintitres, 24 veinticuatro,
    25 veinticinco, 26 veintiseis, 27 veintisiete, 28 veintiocho, 29 veintinueve, 30 thirty treinta,
    40 forty cuarenta, 50 fifty cincuenta, 60 sixty sesenta, 70 seventy setenta, 80 eighty ochenta, 90 ninety noventa,
    100 hundred cien ciento, 200 doscientos, 300 trescientos, 400 cuatrocientos, 500 quinientos, 600 seiscientos,
    700 setecientos, 800 ochocientos, 900 novecientos, 1000 thousand mil grand
""")
ORDINALS = synonyms("""
    1 first primer primero primera, 2 second segundo segunda twice, 3 third tercer tercero tercera,
    4 fourth cuarto cuarta, 5 fifth quinto quinta, 6 sixth sexto sexta, 7 seventh septimo, 8 eighth octavo,
    9 ninth noveno, 10 tenth decimo, 11 eleventh, 12 twelfth, 15 fifteenth, 20 twentieth, 30 thirtieth
""")
_PARTS_OF_AN_HOUR = frozenset(["half", "quarter", "media", "cuarto"])
_CLOCK = [
    (re.compile(r"(?:a )?(half|quarter) (past|to) (\w+)"), (2, 0, 1)),
    (re.compile(r"(\w+) (y|menos) (media|cuarto)"), (0, 2, 1)),
]


def read_number(words: Sequence[str]) -> tuple[str, int] | None:
    """Returns the number that the words start with and how many words it spans, or None."""
    return _read_clock(words) or _read_digits(words) or _read_amount(words)


def _read_clock(words: Sequence[str]) -> tuple[str, int] | None:
    for pattern, order in () if _PARTS_OF_AN_HOUR.isdisjoint(words[:3]) else _CLOCK:
        if found := pattern.fullmatch(" ".join(words[:3])):
            hour, part, direction = (found.groups()[index] for index in order)
            if (hour := NUMBER_WORDS.get(hour, hour)).isdecimal() and len(hour) < 3:
                minutes = 30 if part in ("half", "media") else 15
                return (f"{int(hour) - 1}.{60 - minutes}" if direction in ("to", "menos") else f"{hour}.{minutes}"), 3
    return None


def _read_digits(words: Sequence[str]) -> tuple[str, int] | None:
    """Reads a code that is spelt out digit by digit."""
    count = next((index for index, word in enumerate(words) if len(NUMBER_WORDS.get(word, "")) != 1), len(words))
    return ("".join(NUMBER_WORDS[word] for word in words[:count]), count) if count >= 3 else None


def _read_amount(words: Sequence[str]) -> tuple[str, int] | None:
    total, taken, room = 0, 0, 10_000  # the next part must be smaller than `room`
    if len(words) > 1 and words[0].isdecimal() and len(words[0]) < 4 and words[1] in ("mil", "thousand", "grand"):
        return f"{words[0]}000", 2
    for index, word in enumerate(words):
        if word in ("and", "y") and taken == index > 0 and room in (10, 100):
            continue
        value = int(NUMBER_WORDS.get(word, -1))
        if (value == 1000 and total < 1000) or (word == "hundred" and total % 1000 < 100):
            small = total % 1000 if value == 100 else total
            total, room = total - small + max(small, 1) * value, value
        elif 0 <= value < room:
            total, room = total + value, 100 if value >= 100 else 10 if value in range(20, 100, 10) else 0
        else:
            break
        taken = index + 1
    # "One" and "grand" alone are more often words than numbers.
    return (str(total), taken) if taken > (words[0] in ("one", "uno", "grand")) else None
