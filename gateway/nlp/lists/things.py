"""Turns the tagger's spans into the items or tasks to add, so that no word between them is lost."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.lists.headings import opens_with_a_verb
from gateway.nlp.lists.names import says_list, without_list
from gateway.nlp.lists.terms import FILLER, MINOR, QUANTITY
from gateway.nlp.messages.requests import Request, read_request
from layers.words import words

_JOINING = frozenset(["and", "y", "e", "n", "&", "+", "plus", "then", "luego"])
_OPENING = locales.words("lists.before_items")
_BEFORE_A_TASK = FILLER | locales.words("lists.around_names")
_STAPLES, _SPANISH_STAPLES = locales.words("lists.staples"), locales.words("lists.staples", language="es")
_COMPOUND = re.compile(locales.phrases("lists.compounds"))
_OF_TITLES, _QUALIFYING = locales.words("lists.of_titles"), locales.words("lists.qualifying_plurals")
_PLURAL = re.compile("[a-z]{2,}[^siu'’]s")
_LINKING = frozenset(["of", "de", "del", "d", "for", "para", "with", "con", "sin", "en", "al"])
_REFERS_BACK = re.compile(r"\b(?:it|them|him|her|if|si|\w+[aei]r(?:se)?l[oae]s?)\b")  # "find the deeds and copy them"
LONGEST_UNMARKED = 4  # words that the tagger did not mark, and that are still taken for an item


def things_to_add(request: Request, *, are_tasks: bool) -> list[str]:
    """Returns the request's items or tasks. Things that are not in its text, as a tool gives them, are kept as is."""
    if not (spans := _located(request)):
        return [*request.things] or _unmarked(request)
    text, start, end = request.text, spans[0][0], spans[-1][1]
    is_a_statement = are_tasks and not (request.list_name or says_list(text))
    if is_a_statement and not _BEFORE_A_TASK.issuperset({*words(text[:start])} - {*words(request.when)}):
        return [text.rstrip(".!")]  # "Maya has to bring her recorder"
    end += len(_rest_of_the_last(text[end:], request, are_tasks=are_tasks))
    starts = {len(text[start:first].split()) for first, _ in spans[1:]}
    said, are_titles = text[start:end].split(), not _OF_TITLES.isdisjoint(words(request.list_name))
    return _split(
        said, _cuts_between_tasks(said, starts) if are_tasks else _cuts_between_items(said, starts, are_titles)
    )


def items_in(line: str, nlp: LoadedModels) -> list[str]:
    """Splits a line that holds nothing but items."""
    if not nlp.available or len(line.split()) > 100:
        return [*filter(None, map(_trimmed, re.split(r"[,;] (?:and |y )?| (?:and|y) (?=[^,]*$)", line)))]
    opening = "add "
    request = read_request(f"{opening}{line} to the list", nlp)
    starts = {len(request.text[len(opening) : start].split()) for start, _ in _located(request)}
    return _split(line.split(), _cuts_between_items(line.split(), starts, are_titles=False))


def groceries_in(message: str) -> list[str]:
    """Returns the lines of a message that is plainly a shopping list with no heading, or else nothing."""
    lines = [each for line in message.splitlines() if (each := line.strip("-*• \t,."))]
    are_short = all(
        len(each.split()) <= LONGEST_UNMARKED and FILLER.isdisjoint({*words(each)} - _LINKING) for each in lines
    )
    staples = sum(not _STAPLES.isdisjoint(words(each)) for each in lines)
    is_a_list = (
        are_short and not re.search("[:?]", message) and not _STAPLES.isdisjoint(words(message.partition("\n")[0]))
    )
    return lines if is_a_list and staples >= 2 else []


def _located(request: Request) -> list[tuple[int, int]]:
    """Returns the offsets of the things in the text, or nothing if one is not there."""
    spans, end = [], 0
    for thing in request.things:
        pattern = r"\s+".join(map(re.escape, thing.split()))
        if not (found := re.compile(rf"(?<!\w){pattern}(?!\w)").search(request.text, end)):
            return []
        end = found.end()
        spans += [] if _OPENING.issuperset(words(thing)) else [found.span()]
    return spans


def _unmarked(request: Request) -> list[str]:
    """Returns the few words that are left of a request in which the tagger marked nothing."""
    pieces = without_list(request.text.replace(request.when, ",") if request.when else request.text, request.list_name)
    telling = [each for piece in pieces.split(",") if (each := _without_filler(piece))]
    is_one_thing = len(telling) == 1 and len(telling[0].split()) <= LONGEST_UNMARKED
    return telling if is_one_thing and not request.list_name else []


def _rest_of_the_last(after: str, request: Request, *, are_tasks: bool) -> str:
    """Returns the words after the last span that still belong to the things."""
    marked = without_list(after.replace(",", "\0"), request.list_name).partition(",")[0].replace("\0", ",")
    rest = _without_filler(marked)
    rest = marked[: marked.index(rest) + len(rest)] if rest else ""
    if are_tasks:
        return rest
    said = words(rest)
    is_plain = len(said) <= LONGEST_UNMARKED and FILLER.isdisjoint({*said} - _JOINING - _LINKING)
    return rest if is_plain and not (request.when and request.when in rest) and lexicon.VERBS.isdisjoint(said) else ""


def _without_filler(text: str) -> str:
    telling = [each for each in re.finditer(r"\S+", text) if not FILLER.issuperset(words(each[0]))]
    return text[telling[0].start() : telling[-1].end()] if telling else ""


def _split(said: Sequence[str], cuts: Iterator[int]) -> list[str]:
    pieces = (" ".join(said[start:end]) for start, end in pairwise([0, *cuts, len(said)]))
    return [each for each in map(_trimmed, pieces) if not _OPENING.issuperset(words(each))]


def _cuts_between_items(said: Sequence[str], starts: set[int], are_titles: bool) -> Iterator[int]:
    """`starts` are the indexes at which the tagger began a thing. With commas, only they and "and" part the items."""
    has_commas, plain = any(word.endswith((",", ";")) for word in said[:-1]), ["".join(words(word)) for word in said]
    for at in range(1, len(said)):
        before, word = plain[at - 1], plain[at]
        if said[at - 1].endswith((",", ";")):
            yield at
        elif said[at - 1].lower() in _JOINING:
            is_last = has_commas and not any(each.endswith(",") or each in _JOINING for each in said[at:])
            is_in_a_title = (are_titles or said[at].istitle()) and not (is_last or starts & {at - 1, at})
            if not (is_in_a_title or _COMPOUND.fullmatch(f"{plain[at - 2]} {before or 'and'} {word}")):
                yield at
        elif has_commas or before in _LINKING | _OPENING or word in _LINKING or _is_a_quantity(said[:at]):
            continue
        elif at in starts or word in _SPANISH_STAPLES or {before, word} <= _STAPLES:
            yield at
        elif "and" in plain and not are_titles and _PLURAL.fullmatch(said[at - 1]) and before not in _QUALIFYING:
            yield at  # an English plural seldom qualifies the next word: "diapers wipes and formula"


def _cuts_between_tasks(said: Sequence[str], starts: set[int]) -> Iterator[int]:
    last = 0
    for at in range(1, len(said)):
        is_parted = said[at - 1].endswith((",", ";")) or said[at - 1].lower() in _JOINING
        has_verb = opens_with_a_verb(" ".join(said[at:]))
        is_marked = at in starts and (is_parted or (has_verb and at - last > 1 and said[at - 1].lower() not in MINOR))
        goes_on = len(said[at:]) < 2 or _REFERS_BACK.search(" ".join(words(" ".join(said[at : at + 3]))))
        if said[at].lower() not in _JOINING and (is_marked or (is_parted and has_verb and not goes_on)):
            yield (last := at)


def _is_a_quantity(said: Sequence[str]) -> bool:
    """Whether the words end in a quantity or a size, which belongs to the word after them."""
    return any(map(str.isdigit, said[-1])) or bool(QUANTITY.fullmatch(" ".join(said[-2:])))


def _trimmed(thing: str) -> str:
    """Removes the punctuation, joining words and articles around a thing. A capital marks a title: "The Hobbit"."""
    said = thing.strip(" ,;:.!?¿¡").split()
    while said[1:] and said[0] in _OPENING | _JOINING and not QUANTITY.match(" ".join(said)):
        del said[0]
    while (said and said[-1].lower() in _JOINING - {"e", "n"}) or (said[1:] and said[-1] == "n"):
        del said[-1]
    return " ".join(said).strip(" ,;")
