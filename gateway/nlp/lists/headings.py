"""Extracts lists with an explicit heading, such as "todo:" or "shopping list:". It needs no model."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from gateway.base.inputs import LIMITS
from gateway.nlp import lexicon, locales
from gateway.nlp.parsing.clauses import ABBREVIATION
from gateway.nlp.parsing.statement import parse

_TASKS = locales.phrases("lists.task_headings")
_ERRANDS = locales.words("lists.errands")
_OTHER = locales.phrases("lists.other_headings")
_SIGN_OFF = re.compile(rf"{locales.phrases('lists.sign_offs')}\b")
_WHEN = r"(?: (?:for|para|de))?(?: (?:today|tomorrow|tonight|hoy|mañana|(?:this|next|esta) \w+))?"
_HEADING = re.compile(
    rf"(?:^|(?<=[.!] ))[#* ]{{0,4}}(?:(?:my|our|mis?) )?(?:(?P<tasks>{_TASKS})|{_OTHER})(?P<when>{_WHEN})"
    rf"\**(?::\**[ \t]*| [-–] |[ \t]*$|(?<=todo) (?=(?:{'|'.join(sorted(lexicon.BARE_VERBS))}) ))",
    re.IGNORECASE | re.MULTILINE,
)
_OPENING = re.compile(r"^[#* ]{0,4}(?P<words>\w[^\n:?*]{0,60}?)\**(?::\**[ \t]*|[ \t]*(?=\n))", re.MULTILINE)
_MARK = r"(?:[-*•](?: \[ ?\])?|\d{1,2}[.)]) +"
_SEPARATOR = re.compile(rf"(?:^|[,;]? ){_MARK}|; *|, +(?:(?:and|y|then) +)?", re.IGNORECASE)
_AND = re.compile(r" (?:and|y|&) (?=\S+ \S)", re.IGNORECASE)
_LINE, _FULL_STOP = re.compile(r"[^\n]*\n?"), re.compile(r"\b[^\W\d]{1,30}[.!?] ")
MOST_HEADINGS = 20
MOST_WORDS_UNMARKED = 8  # of a line that counts as an item with no dash before it


class Item(NamedTuple):
    """A task, or a whole list of anything else."""

    text: str
    wording: str
    is_task: bool


class HeadedList(NamedTuple):
    """A list as it was typed."""

    text: str  # with its heading
    heading: str
    entries: list[str]  # tasks, or lines of items
    are_tasks: bool
    when: str


def headed_lists(message: str, is_heading: Callable[[str], bool] = lambda _: False) -> Iterator[HeadedList]:
    """Yields the lists. `is_heading` can accept other openings of a line than the usual ones."""
    others = (each for each in islice(_OPENING.finditer(message), MOST_HEADINGS) if is_heading(each["words"]))
    position = 0
    for heading in sorted([*_HEADING.finditer(message), *others], key=re.Match.start):
        if heading.start() < position:
            continue
        end, are_tasks = _end_of_list(message, heading.end()), heading.re is _HEADING and bool(heading["tasks"])
        body = message[heading.end() : end].strip()
        entries = [entry for line in body.splitlines() for entry in _entries(line, are_tasks=are_tasks)]
        if entries and "?" not in body and max(map(len, entries)) <= LIMITS["fact"] - 50:
            when, position = heading.groupdict().get("when", ""), end
            name = heading[0].strip("#*:–- \t").removesuffix(when)
            yield HeadedList(message[heading.start() : end].strip(), name, entries, are_tasks, when.strip())


def take_lists(message: str) -> tuple[list[Item], str]:
    """Returns the list items and the rest of the message. Each task is one item; any other list is a single item."""
    items: list[Item] = []
    for found in [*headed_lists(message)]:
        whole = f"{found.heading} {found.when}".strip() + f": {', '.join(found.entries)}"
        if found.are_tasks:
            items += [Item(f"{entry} {found.when}".strip(), entry, is_task=True) for entry in found.entries]
        elif len(whole) <= LIMITS["fact"] - 50:
            items.append(Item(whole, found.text, is_task=False))
        else:
            continue
        message = message.replace(found.text, "", 1)
    return items, message


def opens_with_a_verb(text: str) -> bool:
    """Whether the text starts with a bare verb, as a task does: "call the vet", "pagar la luz"."""
    statement = parse(text[: LIMITS["fact"]])
    first = next(iter(statement.words), "")
    is_infinitive = len(first) > 3 and re.search("[aei]r(?:me|l[eoa]s?)?$", first) and statement.language == "es"
    return first in lexicon.BARE_VERBS or first in _ERRANDS or bool(is_infinitive)


def _end_of_list(message: str, start: int) -> int:
    """Returns the offset at which the heading's sentence ends, or the bulleted or short lines below it."""
    end, is_inline, count, is_spaced, is_after_gap = start, False, 0, False, False
    for line in _LINE.finditer(message, start):
        text = line[0].strip()
        if line.start() == start:
            stops = (each for each in _FULL_STOP.finditer(line[0]) if not ABBREVIATION.search(each[0].rstrip()))
            if stop := next(stops, None):
                return start + stop.end()
            is_inline = bool(text)
        elif not text:
            is_after_gap = True
            continue
        else:  # an empty line ends the list, unless there is one after each item
            is_spaced |= is_after_gap and count == 1
            goes_on = not is_inline and (is_spaced or not (is_after_gap and count)) and _is_an_item(text)
            if not (goes_on or re.match(_MARK, text)):
                break
            count, is_after_gap = count + 1, False
        end = line.end()
    return end


def _is_an_item(line: str) -> bool:
    """Whether a line with no bullet is an item: short, and neither a sentence nor a sign-off."""
    if len(line.split()) > MOST_WORDS_UNMARKED or line.endswith(("?", ":")) or _HEADING.match(line):
        return False
    said = parse(line)
    is_a_name = len(said.words) <= 3 and not said.has_any(lexicon.AUXILIARIES | lexicon.COPULAS)  # "face wash"
    return (is_a_name or not said.verb_at) and not (said.opens_with(lexicon.SELF) or _SIGN_OFF.match(said.plain))


def _entries(line: str, *, are_tasks: bool) -> Iterator[str]:
    """Yields the entries of a line. In "buy milk, eggs and bread", a single word belongs to the task before it."""
    if not are_tasks or re.fullmatch(rf"{_MARK}(?:(?! \d\d?[.)] ).)*", line.strip()):
        yield from filter(None, [re.sub(f"^{_MARK}", "", line.strip()).rstrip(".,;")])
        return
    entry, start = "", 0
    pieces = [each.strip(" .") for each in _SEPARATOR.split(line.strip())]
    for piece in filter(None, pieces):
        for part in _split_at_and(piece, is_in_a_list=len(pieces) > 1):
            at = line.index(part, start)
            is_alone = " " not in _AND.split(f"{part} .")[0].removesuffix(" .")
            if entry and is_alone and " " in entry and line[start:at].strip() == ",":
                entry += line[start:at] + part
            else:
                yield from filter(None, [entry])
                entry = part
            start = at + len(part)
    yield from filter(None, [entry])


def _split_at_and(piece: str, *, is_in_a_list: bool) -> list[str]:
    left, *others = _AND.split(piece, 1)
    is_an_errand = others and " " in left and (opens_with_a_verb(others[0]) or is_in_a_list)
    return [left, *others] if is_an_errand else [piece]
