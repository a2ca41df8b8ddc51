"""Reads amounts such as "$2,400", "2.400 euros al mes" and "2k", and adds up those that have the same unit."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from gateway.base.translator import Translator
from gateway.nlp import locales
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import Reading
from gateway.nlp.when.fact_dates import without_dates
from gateway.nlp.when.parts import Calendar
from gateway.nlp.when.phrases import find
from layers.words import fold

_CURRENCIES = locales.synonyms("combining.currencies")
MEASURES = locales.synonyms("combining.measures")
_MULTIPLES = locales.synonyms("combining.multiples")
PERIODS = locales.synonyms("combining.periods")
_IN_A_YEAR = {"week": 52, "fortnight": 26, "month": 12, "quarter": 4, "year": 1}
_SIGNS = "$€£¥₹"
_AMOUNT = re.compile(
    rf"(?:(?P<sign>\b[A-Z]{{1,2}}\$|[{_SIGNS}]) ?|(?<![\w#:/.,-]))"
    r"(?P<digits>\d{1,3}(?: \d{3})+(?!\d)|\d{1,12}(?:[.,]\d{1,3}){0,4})(?![\d%]|[:/.,-]\d|(?:st|nd|rd|th)\b)"
    rf"(?P<rest> ?[{_SIGNS}]|(?: ?[^\W\d]+){{0,1}}(?: [^\W\d]+){{0,2}})"
)
_DECIMALS = re.compile(r"(?<=^0)[.,]\d+$|[.,]\d\d?$")  # three digits after a mark are thousands
_PER = re.compile(
    rf"(?:\b{locales.phrases('combining.per')} |/ ?)({'|'.join(PERIODS)})\b|\b(\w+ly|mensual\w*|anual\w*|semanal\w*)"
    r"|\b(\w+) rate\b"
)


@dataclass(frozen=True)
class Amount:
    """A number with its currency or measure, and the period that it is for. Each is empty if it was not said."""

    value: Decimal
    unit: str = ""
    period: str = ""
    separator: str = ""  # between thousands, as the owner wrote it
    point: str = "."

    def per(self, period: str) -> "Amount":
        """Converts between weeks, months and years. Any other amount is returned as it is."""
        if not {self.period, period} <= _IN_A_YEAR.keys():
            return self
        return replace(self, value=self.value * _IN_A_YEAR[self.period] / _IN_A_YEAR[period], period=period)

    def worded(self, translator: Translator) -> str:
        digits = f"{self.value:,.2f}".removesuffix(".00").translate({ord(","): self.separator, ord("."): self.point})
        is_before = self.unit.endswith(tuple(_SIGNS)) and (self.unit, translator.language) != ("€", "es")
        number = f"{self.unit}{digits}" if is_before else f"{digits} {self.unit}".strip()
        return translator.say(f"lead_per_{self.period}", amount=number) if self.period else number


def amounts_in(text: str) -> list[Amount]:
    """Returns the amounts in a text. Dates, times of day and codes are not amounts."""
    return [*_amounts(_in_digits(without_dates(text)))]


def amount_of(text: str, reading: Reading) -> Amount | None:
    """Returns the one amount that a fact gives, or None if it gives none or it is unclear which is meant."""
    found = amounts_in(text)
    for spans, is_wanted in ((reading.old_values, False), (reading.values, True)):
        marked = {each.value for span in spans for each in amounts_in(span)}
        narrowed = [each for each in found if (each.value in marked) == is_wanted]
        found = narrowed or found
    found = [each for each in found if each.unit] or found
    return found[0] if len(found) == 1 else None


def period_in(text: str) -> str:
    """Returns the period of "a month", "/hr" or "anual", or ""."""
    found = (PERIODS.get(each[1] or each[2] or each[3], "") for each in _PER.finditer(fold(text)))
    return next(filter(None, found), "")


def totals(amounts: Sequence[Amount]) -> list[Amount]:
    """Returns a sum for each unit and period. An amount that names none joins the others, if they all agree."""
    units, periods = ({getattr(each, name) for each in amounts} - {""} for name in ("unit", "period"))
    usual_unit, usual_period = (next(iter(each)) if len(each) == 1 else "" for each in (units, periods))
    separator = max((each.separator for each in amounts), default="")
    point = "," if separator == "." or any(each.point == "," for each in amounts) else "."
    sums: dict[tuple[str, str], Decimal] = {}
    for each in amounts:
        key = (each.unit or usual_unit, each.period or (usual_period if usual_period in ("week", "month") else ""))
        sums[key] = sums.get(key, Decimal()) + each.value
    return [Amount(value, *key, separator.replace(point, ""), point) for key, value in sums.items()]


def are_comparable(amounts: Iterable[Amount]) -> bool:
    return len(totals([*amounts])) == 1


def _amounts(text: str) -> Iterator[Amount]:
    times = [each for each in find(text, Calendar(date(2000, 1, 1))) if each.parts.day or each.parts.until]
    found = [*_AMOUNT.finditer(text)]
    for each, following in zip(found, [*found[1:], None], strict=False):
        words = fold(each["rest"]).split()
        multiple = int(_MULTIPLES.get(words[0], 1)) if words else 1
        words = [word for word in words[multiple > 1 :] if word != "de"] or [""]
        unit = each["sign"] or (words[0] if words[0] in [*_SIGNS] else (_CURRENCIES | MEASURES).get(words[0], ""))
        if not unit and any(time.start <= each.start() < time.end for time in times):
            continue
        decimals = _DECIMALS.search(each["digits"])
        whole = each["digits"][: decimals.start() if decimals else None]
        point, cents = (decimals[0][0], decimals[0][1:]) if decimals else (".", "0")
        digits = re.sub(r"\D", "", whole)
        own_words = text[each.end("digits") : following.start() if following else None]
        period = period_in(own_words) or (period_in(text) if len(found) == 1 else "")
        separator = re.sub(r"\d", "", whole)[:1]
        yield Amount(Decimal(f"{digits}.{cents}") * multiple, unit, period, separator, point)


def _in_digits(text: str) -> str:
    for each in parse(text).content:
        if each.kind == "number" and each.word.isdigit() and each.typed[0].isalpha():
            text = re.sub(rf"\b{re.escape(each.typed)}\b", each.word, text, count=1)
    return text
