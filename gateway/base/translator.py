"""Phrases from the gettext catalogues in `locales/`, and dates, lists and time zones in the same language.

A phrase's id is its `msgctxt`. Babel and a catalogue are loaded on first use, so a command that prints no phrase
does not wait for them.
"""

import gettext
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from layers.fact import OWNER, Fact

if TYPE_CHECKING:
    from babel import Locale

ENGLISH = "en"
LOCALES = Path(__file__).with_name("locales")
LANGUAGES = sorted(path.parent.name for path in LOCALES.glob("*/replies.po"))

Domain = Literal["replies", "pages"]


class _Phrase(NamedTuple):
    forms: Sequence[str]  # one, or one for each plural form
    form_for: Callable[[int], int]

    def wording(self, count: object) -> str:
        return self.forms[self.form_for(count) if len(self.forms) > 1 and isinstance(count, int) else -1]


class _Catalog(NamedTuple):
    locale: "Locale"
    phrases: dict[str, _Phrase]


@dataclass(frozen=True)
class Translator:
    """Words replies in one language. English stands in for a language or a phrase that has no translation."""

    language: str

    def say(self, phrase: str, facts: Sequence[Fact] = (), **values: object) -> str:
        """Returns the phrase with its placeholders filled in. The value of `count` chooses the plural form.

        A phrase such as "You told me" has a variant `ID_by`, which is used for each other member's facts.
        """
        people = dict.fromkeys(fact.person for fact in facts)
        if people.keys() <= {OWNER} or not self.has(f"{phrase}_by"):
            return self._filled(phrase, facts=self.quoted(facts), **values)
        return " ".join(
            self._filled(
                phrase if person == OWNER else f"{phrase}_by",
                facts="; ".join(_in_quotes(fact) for fact in facts if fact.person == person),
                person=person,
                **values,
            )
            for person in people
        )

    def quoted(self, facts: Sequence[Fact]) -> str:
        return "; ".join(self.attributed(_in_quotes(fact), fact) for fact in facts)

    def attributed(self, quotation: str, fact: Fact) -> str:
        """Adds who said the fact, if another member did."""
        return quotation if fact.person == OWNER else self.say("said_by", text=quotation, person=fact.person)

    def has(self, phrase: str) -> bool:
        return phrase in self._replies.phrases

    def day(self, value: date) -> str:
        """Returns a date such as "5 March 2026"."""
        from babel.dates import format_date

        return format_date(value, "long", self._replies.locale)

    def period(self, first: date, last: date | None) -> str:
        """Names the day, week, month or year that runs from `first` to `last`."""
        from babel.dates import format_skeleton

        days = ((last or first) - first).days
        if days > 7:
            return format_skeleton("y" if days > 31 else "yMMMM", first, locale=self._replies.locale)
        return self.say("week_of", day=self.day(first)) if days > 1 else self.day(first)

    def clock(self, local: datetime) -> str:
        """Returns a time such as "at 09:00"."""
        return self.say("clock", time=f"{local:%H:%M}", count=local.hour)

    def moment(self, local: datetime) -> str:
        """Returns a time such as "on Thursday 5 March 2026 at 09:00"."""
        weekday = self.weekdays([local.weekday()])
        return self.say("moment", weekday=weekday, day=self.day(local.date()), clock=self.clock(local))

    def weekdays(self, numbers: Sequence[int]) -> str:
        """Returns a list such as "Monday, Tuesday and Friday". Monday is 0."""
        return self.listed([self._replies.locale.days["format"]["wide"][number] for number in numbers])

    def listed(self, names: Sequence[str]) -> str:
        from babel.lists import format_list

        return format_list(names, locale=self._replies.locale)

    def zone(self, local: datetime) -> str:
        """Returns a name such as "Los Angeles time (PST)", or "UTC+02:00" for a zone with no city."""
        name, code = str(local.tzinfo), local.tzname() or ""
        code = f"UTC{code}" if code.startswith(("+", "-")) else code
        if "/" not in name or name.startswith("Etc/"):
            return code
        city = name.rpartition("/")[2].replace("_", " ")
        if self.language != ENGLISH:
            city = self._replies.locale.time_zones.get(name, {}).get("city", city)
        return self.say("city_time", city=city, code=code)

    def _filled(self, phrase: str, /, **values: object) -> str:
        return self._replies.phrases[phrase].wording(values.get("count")).format(**values)

    @property
    def _replies(self) -> _Catalog:
        return _catalog("replies", self.language if self.language in LANGUAGES else ENGLISH)


def _in_quotes(fact: Fact) -> str:
    is_masked = fact.private and fact.text.endswith("...")
    return f'"{fact.text if is_masked else fact.text.removesuffix(".")}"'


@cache
def page_phrases(language: str) -> dict[str, str]:
    """Returns the web pages' phrases by id. A plural adds `ID_CATEGORY` for each category of `Intl.PluralRules`."""
    locale, phrases = _catalog("pages", language)
    examples = {locale.plural_form(count): count for count in range(100)}
    wordings = {key: phrase.forms[-1] for key, phrase in phrases.items()}
    for key, phrase in phrases.items():
        if len(phrase.forms) > 1:
            wordings |= {f"{key}_{category}": phrase.wording(count) for category, count in examples.items()}
    return wordings


@cache
def language_names() -> dict[str, str]:
    """Returns each language's name in that language, by its code."""
    from babel import Locale

    return {code: (Locale.parse(code).language_name or code).capitalize() for code in LANGUAGES}


@cache
def _catalog(domain: Domain, language: str) -> _Catalog:
    from babel import Locale
    from babel.messages.pofile import read_po

    with (LOCALES / language / f"{domain}.po").open("rb") as file:
        catalog = read_po(file, abort_invalid=True)
    phrases = {} if language == ENGLISH else {**_catalog(domain, ENGLISH).phrases}
    form_for = gettext.c2py(catalog.plural_expr)
    for message in catalog:
        wording = message.id if language == ENGLISH else message.string or ""
        forms = [wording] if isinstance(wording, str) else wording
        if message.context and all(forms) and not message.fuzzy:
            phrases[message.context] = _Phrase(forms, form_for)
    return _Catalog(Locale.parse(catalog.locale or language), phrases)
