"""The three-way merge of the Markdown as it stands, as it last stood, and the record. It writes nothing.

docs/memory-files.md lists the cases.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from rapidfuzz import fuzz, process

from gateway.inputs import clean
from gateway.language.secrets import is_sensitive, redact
from gateway.state.ledger import Ledger
from layers.fact import Fact, Source, new_id, now
from layers.markdown import Page
from layers.markdown.layout import heading_tag
from layers.markdown.lines import Line
from layers.markdown.page import Seen
from layers.stamp import write_stamp

ALWAYS_BULK, BULK_IF_HALF = 10, 5
ALIKE = 70

Tagger = Callable[[str], tuple[str, ...]]


@dataclass
class Merge:
    facts: list[Fact] = field(default_factory=list)  # to store
    touched: set[str] = field(default_factory=set)  # lines that are the owner's from now on
    dead: list[tuple[Page, Line]] = field(default_factory=list)  # lines to take out
    undecided: set[str] = field(default_factory=set)  # removed lines whose fact cannot be read just now
    cut_short: list[Page] = field(default_factory=list)


class FileMerger:
    def __init__(self, pages: Sequence[Page], known: Mapping[str, Fact], ledger: Ledger, tag: Tagger) -> None:
        self._merge = Merge(ledger.corrections(known))
        self._known = known = {**known, **{fact.id: fact for fact in self._merge.facts}}
        self._pages, self._ledger, self._tag = pages, ledger, tag
        self._private = [fact.text for fact in known.values() if fact.private and fact.current]
        self._base = {fact_id: (page, seen) for page in pages for fact_id, seen in page.seen.items()}
        self._present = {line.id for page in pages for line in page.items}
        self._lineless: dict[tuple[str, str], list[Fact]] = defaultdict(list)
        for fact in known.values():
            if fact.id not in self._present and fact.retired in (None, "removed", "replaced"):
                self._lineless[fact.text, fact.space].append(fact)

    def run(self) -> Merge:
        claims: dict[str, list[tuple[Page, Line]]] = defaultdict(list)
        for page in self._pages:
            torn = self._torn_line(page)
            lines = [line for line in page.items if line is not torn]
            for line in [line for line in lines if not (line.id or self._recognise(page, line))]:
                self._recognise_reworded(page, line)
            for line in lines:
                if line.id:
                    claims[line.id].append((page, line))
                else:
                    self._add(page, line)
        for fact_id, places in claims.items():
            self._compare(*self._choose(fact_id, places))
        self._retire_missing(claims.keys())
        return self._merge

    def _torn_line(self, page: Page) -> Line | None:
        """In a file that was cut short, the last line may be half of one that we know."""
        last = page.lines[-1] if page.lines and page.stale and not page.revision else None
        if last is None or last.id or last.raw.endswith(("\n", "\r")):
            return None
        missing = (self._known[key] for key in page.seen if key not in self._present and key in self._known)
        unclosed = "<!" in last.raw and "-->" not in last.raw
        if not (unclosed or any(Line.of(fact, "").raw.startswith(last.raw) for fact in missing)):
            return None
        self._merge.cut_short.append(page)
        self._merge.dead.append((page, last))
        return last

    def _recognise(self, page: Page, line: Line) -> bool:
        """A line without an id may be one that moved, lost its stamp, or came back."""
        text = _text(line)
        spaces = dict.fromkeys([page.space, *(each.space for each in self._pages if each.unmerged)])
        for fact in (fact for space in spaces for fact in self._lineless.get((text, space), ())):
            retyped = fact.retired == "replaced" and not page.stale
            if not retyped and (fact.space == page.space or fact.id in self._base):
                self._lineless[text, fact.space].remove(fact)
                self._present.add(fact.id)
                line.stamp = self._base[fact.id][1].stamp if fact.id in self._base else write_stamp(fact)
                return True
        return False

    def _recognise_reworded(self, page: Page, line: Line) -> None:
        """A line that had no id in the file yet, and was edited, is still the same fact."""
        missing = {
            fact_id: self._known[fact_id].text
            for fact_id, seen in page.seen.items()
            if fact_id not in self._present and fact_id in self._known and not seen.written
        }
        if match := process.extractOne(_text(line), missing, scorer=fuzz.ratio, score_cutoff=ALIKE):
            line.stamp = page.seen[match[2]].stamp
            self._present.add(match[2])

    def _choose(self, fact_id: str, places: list[tuple[Page, Line]]) -> tuple[Page, Line]:
        """Of several lines with one id, one is the fact. An edited copy is a new fact; a plain copy is a move."""
        home, seen = self._base.get(fact_id, (None, None))

        def claim(place: tuple[Page, Line]) -> tuple[bool, ...]:
            page, line = place
            copied = home is not None and page.space != home.space
            outdated = page.stale and page is not home and not (home and home.is_for_review)
            return bool(seen and line.digest != seen.digest), copied, page.is_for_review, outdated, page is home

        chosen, *others = sorted(places, key=claim)
        for page, line in others:
            if line.text == chosen[1].text and (page.space == chosen[0].space or page.stale):
                self._merge.dead.append((page, line))
            else:
                self._add(page, line)
        return chosen

    def _compare(self, page: Page, line: Line) -> None:
        known = self._known.get(line.id)
        home, seen = self._base.get(line.id, (None, None))
        # Only the owner changes a fact's words, so a line that disagrees with the record is the newer of the two.
        reworded = bool(seen and line.digest != seen.digest) or bool(known and _text(line) != known.text)
        retirement = known.retired if known else self._ledger.retirement(line.id)
        if line.id in self._ledger.forgotten_ids:
            if (
                (seen and not reworded)
                or self._ledger.forgotten_at(_text(line), page.space)
                or (page.stale and not seen)
            ):
                self._merge.dead.append((page, line))
            else:
                self._add(page, line)
        elif retirement and reworded:
            self._add(page, line)
        elif retirement and (seen or (retirement != "removed" and (page.stale or not page.latest_revision))):
            self._merge.dead.append((page, line))
        elif known is None:
            self._keep(page, line, self._read(page, line))
        elif (
            retirement
            or reworded
            or page.is_private > known.private
            or (seen and self._was_handled(page, line, home, seen))
        ):
            self._update(page, line, known, seen, reworded=reworded)

    @staticmethod
    def _was_handled(page: Page, line: Line, home: Page | None, seen: Seen) -> bool:
        return page is not home or (not page.stale and (line.written, line.heading) != (seen.written, seen.heading))

    def _add(self, page: Page, line: Line) -> None:
        text, under = _text(line), heading_tag(line.heading)
        if page.stale and (
            self._ledger.forgotten_at(text, page.space) or (text in self._private and not page.is_private)
        ):
            self._merge.dead.append((page, line))
            return
        tags = tuple(dict.fromkeys([*self._tag(text), *filter(None, [under, "task" if line.is_task else None])]))
        fact = Fact(text, kind="task" if "task" in tags else "fact", tags=tags, space=page.space, origin="file")
        # The editor's copy may be from before the fact that this line was changed from became private.
        was_private = page.stale and process.extractOne(text, self._private, scorer=fuzz.ratio, score_cutoff=ALIKE)
        private = page.is_private or is_sensitive(text) or bool(was_private)
        fact = replace(fact, private=private, sources=(Source("file", text, fact.said_at),))
        self._keep(page, line, fact, move=bool(was_private))
        self._merge.touched.add(fact.id)

    def _read(self, page: Page, line: Line) -> Fact:
        fact = replace(page.fact(line), text=_text(line))
        return replace(fact, private=fact.private or (fact.origin == "file" and is_sensitive(fact.text)))

    def _update(self, page: Page, line: Line, known: Fact, seen: Seen | None, *, reworded: bool) -> None:
        fact = replace(known, space=page.space, held=page.is_for_review, retired=None, successor=None)
        if seen and line.written not in ("", seen.written) and not page.stale:
            edited = page.fact(line)
            fact = replace(fact, tags=edited.tags, kind=edited.kind, pinned=edited.pinned, private=edited.private)
        asked_for_privacy = fact.private and not known.private
        left_private = seen is not None and self._base[fact.id][0].is_private and not page.is_private
        if page.is_private or left_private:
            fact = replace(fact, private=page.is_private or is_sensitive(fact.text))
        if page.is_auto_loaded and not fact.accepted:
            fact = replace(fact, origin="file")
        if reworded:
            text, moment = _text(line), now()
            if text != known.text:
                self._merge.facts.append(replace(known, id=new_id(), retired="edited", successor=fact.id, sources=()))
            tags = tuple(dict.fromkeys([*fact.tags, *self._tag(text)]))
            fact = replace(fact, text=text, said_at=moment, origin="file", tags=tags)
            fact = replace(fact, private=fact.private or is_sensitive(text), sources=(Source("file", text, moment),))
        self._keep(page, line, fact, move=asked_for_privacy)
        self._merge.touched.add(fact.id)

    def _keep(self, page: Page, line: Line, fact: Fact, *, move: bool = False) -> None:
        """A private fact whose stamp does not say so is then moved to private.md. Otherwise it stays where it is."""
        line.stamp = write_stamp(replace(fact, private=False) if page.is_private or move else fact)
        self._merge.facts.append(fact)

    def _retire_missing(self, present: Collection[str]) -> None:
        removed: dict[str, list[Fact]] = defaultdict(list)
        for fact_id, (page, seen) in self._base.items():
            if fact_id in present or page.blank or seen.since > page.revision:
                continue  # it is here, or it was lost rather than removed, and will be written again
            if fact := self._known.get(fact_id):
                if fact.current and page.is_for_review:
                    self._merge.facts.append(replace(fact, retired="removed", held=False))
                elif fact.current:
                    removed[fact.space].append(fact)
            elif not self._ledger.is_gone(fact_id):
                self._merge.undecided.add(fact_id)
        for space, facts in removed.items():
            total = sum(fact.current and fact.space == space for fact in self._known.values())
            is_bulk = len(facts) >= ALWAYS_BULK or len(facts) >= max(BULK_IF_HALF, total / 2)
            self._merge.facts += [
                replace(fact, held=True) if is_bulk else replace(fact, retired="removed") for fact in facts
            ]


def _text(line: Line) -> str:
    """The line stays as the owner wrote it, but a key pasted into it goes no further."""
    return redact(clean(line.text))
