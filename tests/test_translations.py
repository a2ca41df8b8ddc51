"""The catalogues agree with each other and with the code."""

import ast
import re
from datetime import date, datetime
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from babel.messages.pofile import read_po

from gateway.base.translator import ENGLISH, LANGUAGES, LOCALES, Translator, page_phrases

ROOT = Path(__file__).parents[1]
DOMAINS = ["replies", "pages"]


@cache
def catalog(domain, language=ENGLISH):
    with (LOCALES / language / f"{domain}.po").open("rb") as file:
        return [message for message in read_po(file, abort_invalid=True) if message.id]


def forms(wording):
    return [wording] if isinstance(wording, str) else [*wording]


def placeholders(wordings):
    return {name for wording in wordings for name in re.findall(r"{\w*}", wording)}


@cache
def python_that_says_phrases():
    sources = (
        path.read_text("utf-8") for package in ("channels", "gateway") for path in (ROOT / package).rglob("*.py")
    )
    return [source for source in sources if re.search(r"\bsay\(|\.use\(|phrase:", source)]


@cache
def page_code():
    web = ROOT / "channels" / "web"
    return "".join(
        path.read_text("utf-8") for path in [web / "pages.py", *web.glob("static/*.js"), *web.glob("templates/*")]
    )


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("language", sorted({*LANGUAGES, "es"} - {ENGLISH}))
def test_every_phrase_is_translated_from_its_present_wording_with_its_placeholders(domain, language):
    english = {message.context: message.id for message in catalog(domain)}

    assert len(english) == len(catalog(domain)), "two phrases have one id"
    assert {message.context: message.id for message in catalog(domain, language)} == english
    for message in catalog(domain, language):
        translated, source = forms(message.string), forms(message.id)
        assert all(translated) and not message.fuzzy, message.context
        assert placeholders(translated) == placeholders(source), message.context
        assert placeholders(translated[-1:]) == placeholders(source[-1:]), message.context


@pytest.mark.parametrize("domain", DOMAINS)
def test_every_phrase_is_used(domain):
    """An id may be written out, or built from a pattern such as f"zone_{source}" or `all_${name}s`."""
    code = page_code() if domain == "pages" else "".join(python_that_says_phrases())
    named = {*re.findall(r'"([\w-]+)"', code), *re.findall(r"\bt\.(\w+)", code)}
    built = re.findall(r'(?:f"|`)(\w*)\$?{[^{}]+}(\w*)["`]', code)
    built += re.findall(r'\bt\[(?:"(\w+)" ~ )?\w+(?: ~ "(\w+)")?]', code)  # in a template
    patterns = [f"{start}.+{end}" for start, end in built if "_" in start + end]

    ids = [message.context for message in catalog(domain) if message.context not in named]
    assert [key for key in ids if not re.fullmatch("|".join(patterns), key)] == []


def test_every_phrase_that_the_code_names_exists():
    def ids(node):
        if isinstance(node, ast.IfExp):
            return ids(node.body) | ids(node.orelse)
        return {node.value} if isinstance(node, ast.Constant) else set()

    calls = [
        node for code in python_that_says_phrases() for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)
    ]
    said = {
        key
        for call in calls
        if ast.unparse(call.func).split(".")[-1] in ("say", "say_once", "use")
        for key in ids(call.args[0])
    }

    assert "saved" in page_phrases(ENGLISH) and "unknown" in said
    assert [key for key in said if not Translator(ENGLISH).has(key)] == []
    assert {*re.findall(r'\bt(?:\("|\.)(\w+)', page_code())} - page_phrases(ENGLISH).keys() == set()


def test_dates_lists_and_plurals_follow_the_language():
    def examples(translator):
        local = datetime(2026, 3, 5, 1, 30, tzinfo=ZoneInfo("America/New_York"))
        return [
            translator.moment(local),
            translator.zone(local),
            translator.period(date(2026, 3, 1), date(2026, 3, 31)),
            translator.weekdays([0, 2, 4]),
            *(translator.say("every_month", count=count) for count in (1, 2)),
        ]

    assert examples(Translator("es")) == [
        "el jueves 5 de marzo de 2026 a la 01:30",
        "hora de Nueva York (EST)",
        "marzo de 2026",
        "lunes, miércoles y viernes",
        "cada mes",
        "cada 2 meses",
    ]
    assert (
        examples(Translator("en"))
        == examples(Translator("../xx"))
        == [
            "on Thursday 5 March 2026 at 01:30",
            "New York time (EST)",
            "March 2026",
            "Monday, Wednesday and Friday",
            "every month",
            "every 2 months",
        ]
    )
    assert [page_phrases("es")[key] for key in ("facts_one", "facts")] == ["1 dato", "{count} datos"]
