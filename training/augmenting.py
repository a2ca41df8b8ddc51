"""Makes more lines of requests and readings by recombining those that there are."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from gateway.nlp.parsing.language import language_of

SPAN = re.compile(r"\[(?:([a-z]):)?([^]]*)]")
_ENDING = re.compile(r"(?:['’]s)?[,.:;?!]*$")
_ITEMS = re.compile(r"\[(?![a-z]:)[^]]*](?: (?:and |y |e |& )?\[(?![a-z]:)[^]]*])*")
_JOINING = {"en": ("and ", "and ", "also ", "oh and ", ""), "es": ("y ", "y ", "ah y ", "también ", "")}


def with_other_spans(lines: Sequence[str], count: int, chance: random.Random) -> Iterator[str]:
    """Swaps some of a line's spans for those of other lines with the same label and language."""
    pools, marked = _pools(lines), [line for line in lines if "[" in line and ";;" not in line]
    for line in chance.sample(marked, count):

        def swapped(span: re.Match[str], line: str = line) -> str:
            if span[1] == "a" or chance.random() < 0.3:
                return span[0]
            ending = span[2].removeprefix(_ENDING.sub("", span[2], count=1))
            return f"[{span[1] + ':' if span[1] else ''}{chance.choice(pools[_key(line), span[1] or ''])}{ending}]"

        yield SPAN.sub(swapped, line)


def with_more_items(lines: Sequence[str], count: int, chance: random.Random) -> Iterator[str]:
    """Gives a request to change a list several items, mostly with no commas."""
    pools = _pools(lines)
    changes = [line for line in lines if line.startswith(("list.add", "list.remove")) and _ITEMS.search(line)]
    for line in chance.choices([line for line in changes if ";;" not in line], k=count):
        *others, last = chance.choices(pools[_key(line), ""], k=chance.randint(2, 5))
        comma, word = chance.choice(("", "", ",")), chance.choice(("", *[_JOINING[_key(line)[1]][0]] * 2))
        items = " ".join([*(f"[{each}{comma}]" for each in others), f"{word}[{last}]"])
        yield _ITEMS.sub(items.replace("\\", ""), line, count=1)


def joined(lines: Sequence[str], count: int, chance: random.Random) -> Iterator[str]:
    """Puts two requests of one language into one message."""
    by_language = defaultdict(list)
    for line in lines:
        if ";;" not in line and len(line.split()) in range(5, 13):
            by_language[_key(line)[1]].append(line)
    for language in chance.choices([*by_language], k=count):
        first, second = chance.sample(by_language[language], 2)
        yield f"{first.rstrip('.')} ;; {second.replace(' | ', ' | ' + chance.choice(_JOINING[language]))}"


def _pools(lines: Sequence[str]) -> dict[tuple[tuple[str, str], str], list[str]]:
    pools = defaultdict(list)
    for part in (part for line in lines for part in line.split(" ;; ")):
        for kind, text in SPAN.findall(part):
            pools[_key(part), kind].append(_ENDING.sub("", text, count=1) or text)
    return pools


def _key(line: str) -> tuple[str, str]:
    """Returns the line's first label and its language."""
    return line.split()[0], language_of(SPAN.sub(r"\2", line.partition(" | ")[2]))
