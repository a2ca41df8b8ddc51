"""Finds which list a request names, and which names mean the same list."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

from gateway.nlp import locales
from gateway.nlp.lists.terms import FILLER, LIST_WORDS, MINOR, is_same_word, is_typo, singular
from gateway.nlp.messages.requests import Request
from gateway.nlp.when.phrases import fold_aligned
from layers.stamp import as_tag
from layers.words import words

TASKS, SHOPPING = "tasks", "shopping"

_SYNONYMS = locales.synonyms("lists.names")
_TASKS = re.compile(rf"\b{locales.phrases('lists.task_names')}\b")
_TASK_HEADING = re.compile(locales.phrases("lists.task_headings"))
_NEXT_TO_LIST = re.compile(r"\blista (?:del?|d|para) (?:el |la |l[oa]s |mis? )?(\w+)|(\w+) list\b", re.IGNORECASE)
_WHOLE_NAME = re.compile(r"\b(?:to|on|in|from|off) (?:my |the )?((?:(?!(?:to|on|in|from|off) )\S+ ){0,3}\S+) list\b")
_GENERAL = locales.words("lists.general")
_AROUND_A_NAME = MINOR | LIST_WORDS | locales.words("lists.around_names")


@lru_cache(maxsize=1_000)
def list_key(name: str) -> str:
    """Equal for names that mean one list: "groceries", "shopping" and "súper"; "Costco" and "Costco shopping"."""
    said = [word for word in words(name) if word not in MINOR | LIST_WORDS | _GENERAL]
    known = [*dict.fromkeys(_canonical(word) for word in said)]
    if known == [TASKS] or _TASKS.fullmatch(plain := " ".join(words(name))) or _TASK_HEADING.fullmatch(plain):
        return TASKS
    return " ".join([word for word in known if word != SHOPPING] or known) or name


def cleaned(name: str) -> str:
    """Returns a list's name as it is stored: "gift-ideas" for "my Gift Ideas list". Empty for a bare "the list"."""
    if _TASKS.fullmatch(" ".join(word for word in words(name) if word not in ("my", "mi", "mis", "the"))):
        return TASKS
    said = name.split()
    telling = [at for at, word in enumerate(said) if not _AROUND_A_NAME.issuperset(words(word))]
    return as_tag(re.sub("['’]", "", " ".join(said[telling[0] : telling[-1] + 1]))) if telling else ""


def existing(name: str, names: Collection[str]) -> str | None:
    """Returns the list that the name means: by its key, despite a typo, or as a part of only one longer name."""
    wanted = list_key(name)
    same = [each for each in names if list_key(each) == wanted]
    if same or wanted in (TASKS, SHOPPING):
        return next(iter(same), None)
    similar = {list_key(each): each for each in names if is_typo(wanted, list_key(each))}
    longer = {list_key(each): each for each in names if {*wanted.split()} < {*list_key(each).split()}}
    return next((each for found in (similar, longer) if len(found) == 1 for each in found.values()), None)


def named_in(request: Request, names: Collection[str]) -> str:
    """Returns the list that the request names, which may be new, or "". `names` are the lists that exist."""
    name, rest = cleaned(request.list_name), without_things(request)
    if name and ((known := existing(name, names)) or list_key(name) == SHOPPING):
        return known or name
    if _TASKS.search(fold_aligned(rest).replace(fold_aligned(request.list_name) or "\0", " ")):
        return TASKS
    if name:
        return name
    said = [
        _canonical(word) for word in words(request.text if request.intent == "question" else rest) if word not in FILLER
    ]
    for most in (None, 1) if request.intent == "list.read" else (None,):  # "movies" is enough to read "movies to see"
        for each in sorted(names, key=len, reverse=True):
            if all(any(is_same_word(word, part) for word in said) for part in list_key(each).split()[:most]):
                return each
    beside = (each[1] or each[2] for each in _NEXT_TO_LIST.finditer(rest))
    found = [word for word in beside if list_key(word) == SHOPPING]
    return existing(found[0], names) or cleaned(found[0]) if found else ""


def with_whole_name(request: Request) -> Request:
    """Widens a name that the tagger cut short, as in "to Mateo's allergy list", and drops the things inside it."""
    if request.list_name and not cleaned(request.list_name) and (beside := _NEXT_TO_LIST.search(request.text)):
        return replace(request, list_name=beside[1] or request.list_name)  # only the "la" of "lista de la playa"
    found = _WHOLE_NAME.search(request.text)
    if not (found and request.list_name and request.list_name in found[1] and request.list_name != found[1]):
        return request
    before = request.text[: found.start()]
    things = (
        each if each in request.text.replace(found[0], "\0") else _start_in(each, before) for each in request.things
    )
    return replace(request, list_name=found[1], things=tuple(filter(None, things)))


def without_purpose(request: Request, names: Collection[str]) -> Request:
    """ "We need plates for the party" starts no party list. It adds to one only if there is one."""
    name, text = request.list_name, request.text
    if not (name and request.things and request.intent == "list.add") or says_list(text):
        return request
    found = re.search(rf"{re.escape(request.things[-1])} (?:for|para) (?:\w+ )?{re.escape(name)}", text)
    if not found or existing(cleaned(name), names) or list_key(name) == SHOPPING:
        return request
    return replace(request, list_name="", things=(*request.things[:-1], found[0]))


def says_list(text: str) -> bool:
    """Whether the text has the word "list", or a name of the tasks."""
    return not LIST_WORDS.isdisjoint(words(text)) or bool(_TASKS.search(fold_aligned(text)))


def without_things(request: Request) -> str:
    text = request.text
    for thing in request.things:
        text = text.replace(thing, " ", 1)
    return text


def without_list(text: str, name: str) -> str:
    """Returns the text with a comma in place of the words that name the list, and of their preposition."""
    own = [re.escape(fold_aligned(name))] if name else []
    listed = "|".join([*own, _TASKS.pattern, *sorted(LIST_WORDS)])
    pattern = r"\b(?:(?:to|on|onto|in|into|from|off|of|for|al?|en|del?|para) )*(?:(?:my|our|the|mis?|las?|el) )?"
    folded = fold_aligned(text)
    for found in reversed([*re.finditer(rf"{pattern}(?:{listed})\b", folded)]):
        text = f"{text[: found.start()]},{text[found.end() :]}"
    return text


def _start_in(thing: str, text: str) -> str:
    """Returns the longest opening of the thing that the text ends with."""
    return next((thing[:end] for end in range(len(thing), 0, -1) if text.rstrip().endswith(thing[:end])), "")


def _canonical(word: str) -> str:
    word = word.removesuffix("list") or word  # "wishlist"
    misspelt = (key for each, key in _SYNONYMS.items() if len(each) > 6 and is_typo(word, each))
    return _SYNONYMS.get(word) or next(misspelt, None) or singular(word)
