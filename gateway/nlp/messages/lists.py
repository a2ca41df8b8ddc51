"""Extracts lists with an explicit heading, such as "todo:" or "shopping list:". Every item is saved, with no model."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gateway.base.inputs import LIMITS
from gateway.nlp import lexicon, locales
from gateway.nlp.parsing.clauses import ABBREVIATION
from gateway.nlp.parsing.statement import parse

_TASKS = locales.phrases("lists.task_headings")
_OTHER = locales.phrases("lists.other_headings")
_WHEN = r"(?: (?:for|para|de))?(?: (?:today|tomorrow|tonight|hoy|mañana|(?:this|next|esta) \w+))?"
_HEADING = re.compile(
    rf"(?:^|(?<=[.!] ))[#* ]{{0,4}}(?:(?:my|our|mis?) )?(?:(?P<tasks>{_TASKS})|{_OTHER})(?P<when>{_WHEN})"
    rf"\**(?::\**[ \t]*| [-–] |[ \t]*$|(?<=todo) (?=(?:{'|'.join(sorted(lexicon.BARE_VERBS))}) ))",
    re.IGNORECASE | re.MULTILINE,
)
_MARK = r"(?:[-*•](?: \[ \])?|\d{1,2}[.)]) +"
_SEPARATOR = re.compile(rf"(?:^|[,;]? ){_MARK}|; *|, +(?:(?:and|y|then) +)?", re.IGNORECASE)
_AND = re.compile(r" (?:and|y|&) (?=\S+ \S)", re.IGNORECASE)
_LINE, _FULL_STOP = re.compile(r"[^\n]*\n?"), re.compile(r"\b[^\W\d]{1,30}[.!?] ")
MOST_WORDS_UNMARKED = 8  # of a line that counts as an item with no dash before it


class Item(NamedTuple):
    """A task, or a whole list of anything else."""

    text: str
    wording: str
    is_task: bool


def take_lists(message: str) -> tuple[list[Item], str]:
    """Returns the list items and the rest of the message. Each task is one item; any other list is a single item."""
    items: list[Item] = []
    rest, position = [], 0
    for heading in _HEADING.finditer(message):
        if heading.start() < position:
            continue
        end = _end_of_list(message, heading.end())
        body = message[heading.end() : end].strip()
        entries = [entry for line in body.splitlines() for entry in _entries(line, are_tasks=bool(heading["tasks"]))]
        whole = f"{heading[0].strip('#*:–- ')}: {', '.join(entries)}"
        longest = max(map(len, entries), default=0) if heading["tasks"] else len(whole)
        if not entries or "?" in body or longest > LIMITS["fact"] - 50:
            continue
        if heading["tasks"]:
            items += [Item(f"{entry}{heading['when']}", entry, is_task=True) for entry in entries]
        else:
            items.append(Item(whole, body, is_task=False))
        rest.append(message[position : heading.start()])
        position = end
    return items, "".join([*rest, message[position:]])


def opens_with_a_verb(text: str) -> bool:
    """Whether the text starts with a bare verb, as a task does: "call the vet", "pagar la luz"."""
    statement = parse(text[: LIMITS["fact"]])
    first = next(iter(statement.words), "")
    is_infinitive = len(first) > 3 and re.search("[aei]r(?:me|l[eoa]s?)?$", first) and statement.language == "es"
    return first in lexicon.BARE_VERBS or bool(is_infinitive)


def _end_of_list(message: str, start: int) -> int:
    """Returns the offset at which the heading's sentence ends, or the bulleted or short lines below it."""
    end, is_inline = start, False
    for line in _LINE.finditer(message, start):
        text = line[0].strip()
        if line.start() == start:
            stops = (each for each in _FULL_STOP.finditer(line[0]) if not ABBREVIATION.search(each[0].rstrip()))
            if stop := next(stops, None):
                return start + stop.end()
            is_inline = bool(text)
        elif not (re.match(_MARK, text) or (not is_inline and _is_an_item(text, is_first=end < start + 3))):
            break
        end = line.end()
    return end


def _is_an_item(line: str, *, is_first: bool) -> bool:
    """Whether a line with no bullet is an item: short and not a sentence. An empty line ends a list that has begun."""
    if len(line.split()) > MOST_WORDS_UNMARKED or line.endswith(("?", ":", ",")) or _HEADING.match(line):
        return False
    return not parse(line).verb_at and not parse(line).opens_with(lexicon.SELF) and bool(line or is_first)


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
