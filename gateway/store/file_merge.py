"""The three-way merge of the Markdown now, the Markdown at the last merge, and the store. It writes no file.

docs/memory-files.md lists the cases.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rapidfuzz import fuzz, process

from gateway.base.fact_versions import moved_conflicts, sources_for
from gateway.base.inputs import tidy
from gateway.base.redaction import redact
from gateway.base.rule_states import in_state
from gateway.models.loaded import NO_MODELS
from gateway.nlp.coding.vocabulary import is_a_work_preference
from gateway.nlp.messages.tags import tags_for
from gateway.nlp.secrets.classifier import is_plainly_secret
from gateway.nlp.secrets.rules import is_secrets_heading
from gateway.store.sharing import Sharing
from gateway.store.tombstones import Tombstones
from layers.fact import DEFAULT_SPACE, NOT_SECRET, OWNER, RULE, TASK, Fact, Source, new_id, now
from layers.markdown import Line, Page
from layers.markdown.layout import heading_tag
from layers.markdown.page import LEARNED_RULES, UNACCEPTED, BaseLine
from layers.stamp import write_stamp

ALWAYS_BULK, BULK_IF_HALF = 10, 5
ALIKE = 70  # the similarity, out of 100, at which a line counts as an edit of another


class Place(NamedTuple):
    """A line and the file that it is in."""

    page: Page
    line: Line

    @property
    def text(self) -> str:
        """The line's text, tidied and redacted. A pasted key stays in the file but is not stored elsewhere."""
        return tidy(self.line.text)

    @property
    def was_toggled(self) -> bool:
        """Whether the owner ticked or unticked the line. Its own stamp says how it was, even in a stale file."""
        return self.line.is_ticked != self.page.fact(self.line).is_ticked

    def fitted(self, fact: Fact) -> Fact:
        """Returns the fact as an item of the list whose file the line is in, or as no item if it has left the lists."""
        page, line = self
        is_set_apart = page.is_private or page.is_held or page.name == UNACCEPTED
        if list_name := page.list_name or (fact.list_name if is_set_apart or line.is_ticked else ""):
            is_from_line = self.was_toggled or line.id != fact.id or not fact.list_name
            return fact.as_item(list_name, is_ticked=line.is_ticked if is_from_line else fact.is_ticked)
        return replace(fact, kind=TASK if line.has_box else "fact", tags=()) if fact.list_name else fact


class LineMatcher:
    """Works out which line is which fact, whatever the owner moved, copied, retyped or cut."""

    def __init__(self, pages: Sequence[Page], known: Mapping[str, Fact]) -> None:
        self._known = known
        self._present = {line.id for page in pages for line in page.items}
        self._without_line: dict[str, list[Fact]] = defaultdict(list)
        for fact in known.values():
            if fact.id not in self._present and fact.retired in (None, "removed", "replaced"):
                self._without_line[fact.text].append(fact)
        # Where each fact's line was at the last merge.
        self.base = {fact_id: (page, base) for page in pages for fact_id, base in page.base.items()}
        # The half line at the end of each file that was cut short.
        self.torn = [Place(page, page.lines[-1]) for page in pages if self._ends_torn(page)]
        self.copies: list[Place] = []  # the same line twice, as half-way through a move

        claims = self._by_id([Place(page, line) for page in pages for line in page.items])
        self.new = claims.pop("", [])
        self.matched = {fact_id: self._choose(fact_id, candidates) for fact_id, candidates in claims.items()}

    def _by_id(self, places: Sequence[Place]) -> dict[str, list[Place]]:
        """Gives each recognisable line its stamp back, and groups the lines by id. New lines have an empty id."""
        places = [place for place in places if place not in self.torn]
        for recognise in (self._recognise_by_text, self._recognise_reworded):
            for place in places:
                if not place.line.id and (stamp := recognise(place)):
                    place.line.stamp = stamp
                    self._present.add(place.line.id)
        claims: dict[str, list[Place]] = defaultdict(list)
        for place in places:
            claims[place.line.id].append(place)
        return claims

    def _ends_torn(self, page: Page) -> bool:
        last = page.lines[-1] if page.lines and page.stale and not page.revision else None
        if last is None or last.id or last.raw.endswith(("\n", "\r")):
            return False
        is_unclosed = "<!" in last.raw and "-->" not in last.raw
        return is_unclosed or any(Line.of(fact, "").raw.startswith(last.raw) for fact in self._missing_from(page))

    def _recognise_by_text(self, place: Place) -> str | None:
        """Returns the stamp for an id-less line with a known fact's text: it moved, lost its stamp or came back."""
        base = self.base
        for fact in self._without_line.get(place.text, ()):
            is_retyped = fact.retired == "replaced" and not place.page.stale
            left_its_file = fact.id in base and base[fact.id][0].unmerged
            if fact.id not in self._present and not is_retyped and (fact.space == place.page.space or left_its_file):
                return base[fact.id][1].stamp if fact.id in base else write_stamp(fact)
        return None

    def _recognise_reworded(self, place: Place) -> str | None:
        """Returns the stamp for a line that was edited before its id had been written to the file."""
        base = place.page.base
        unstamped = {
            fact.id: fact.text
            for fact in self._missing_from(place.page)
            if not base[fact.id].written and base[fact.id].since <= place.page.revision
        }
        match = process.extractOne(place.text, unstamped, scorer=fuzz.ratio, score_cutoff=ALIKE)
        return base[match[2]].stamp if match else None

    def _missing_from(self, page: Page) -> list[Fact]:
        return [self._known[key] for key in page.base if key not in self._present and key in self._known]

    def _choose(self, fact_id: str, candidates: list[Place]) -> Place:
        """Picks the fact's line among several with its id. An edited copy is a new fact; an exact copy is a move."""
        home, base = self.base.get(fact_id, (None, None))

        def rank(place: Place) -> tuple[bool, ...]:
            page, line = place
            is_edited = bool(base and line.digest != base.digest)
            in_another_space = home is not None and page.space != home.space
            is_outdated = page.stale and page is not home and not (home and home.is_held)
            return is_edited, in_another_space, page.is_held, is_outdated, page is home

        chosen, *others = sorted(candidates, key=rank)
        for other in others:
            is_copy = other.text == chosen.text and (other.page.space == chosen.page.space or other.page.stale)
            (self.copies if is_copy else self.new).append(other)
        return chosen


@dataclass
class Merge:
    """What a merge found, for the store to apply."""

    facts: list[Fact]  # to store
    dead: list[Place]  # lines to take out
    cut_short: list[Page]
    touched: set[str] = field(default_factory=set)  # lines that the owner added or changed
    # Removed lines whose fact cannot be read now. A few are retired by id; a bulk removal waits in `undecided`.
    removed_unread: set[str] = field(default_factory=set)
    undecided: set[str] = field(default_factory=set)


class FileMerger:
    """Decides what each added, changed, moved or missing line means for its fact."""

    def __init__(
        self, pages: Sequence[Page], known: Mapping[str, Fact], tombstones: Tombstones, sharing: Sharing
    ) -> None:
        corrections = tombstones.corrections(known)
        self._known, self._tombstones = {**known, **{fact.id: fact for fact in corrections}}, tombstones
        self._private = [fact.text for fact in self._known.values() if fact.private and fact.current]
        self._sharing, self._is_shared = sharing, sharing.has_ever_shared
        for page in (page for page in pages if page.stale):
            self._follow_own_edits(page)
        self._lines = lines = LineMatcher(pages, self._known)
        done = [Place(page, line) for page in pages for line in page.done if line.id in tombstones.forgotten_ids]
        self._merge = Merge(corrections, [*lines.copies, *lines.torn, *done], [place.page for place in lines.torn])

    def run(self) -> Merge:
        for place in self._lines.new:
            self._add(place)
        for place in self._lines.matched.values():
            self._compare(place)
        self._retire_missing()
        return self._merge

    def _follow_own_edits(self, page: Page) -> None:
        """An editor that saves again without reloading still has the id that a shared line had before its edit."""
        present = {line.id for line in page.items}
        for line in page.items:
            for later in self._later_wordings(line.id):
                if later.id in page.base and later.id not in present and page.base[later.id].since <= page.revision:
                    _restamp(Place(page, line), page.base[later.id].stamp)

    def _later_wordings(self, fact_id: str) -> Iterator[Fact]:
        fact, seen = self._known.get(fact_id), {fact_id}
        while fact and fact.retired == "edited" and self._is_shared(fact) and fact.successor not in seen:
            if fact := self._known.get(fact.successor or ""):
                seen.add(fact.id)
                yield fact

    def _is_reworded(self, place: Place, known: Fact | None, base: BaseLine | None) -> bool:
        """Only the owner changes an unshared fact's words, so a line that differs from the store is the newer."""
        page, line = place
        if not (known and self._is_shared(known)):
            return bool(base and line.digest != base.digest) or bool(known and place.text != known.text)
        wordings = {known.text, *(each.text for each in self._later_wordings(known.id) if page.stale)}
        if OWNER not in (author := page.fact(line).person, known.person):  # they may have changed their name since
            wordings.add(known.text.replace(known.person, author))
        return place.text not in wordings and not (base and line.digest == base.digest)

    def _compare(self, place: Place) -> None:
        (page, line), known = place, self._known.get(place.line.id)
        home, base = self._lines.base.get(line.id, (None, None))
        is_reworded = self._is_reworded(place, known, base)
        retirement = known.retired if known else self._tombstones.retirement(line.id)
        is_forgotten = line.id in self._tombstones.forgotten_ids
        if is_forgotten and (self._tombstones.forgotten_at(place.text, page.space) or (page.stale and not base)):
            self._merge.dead.append(place)
        elif (is_forgotten or retirement) and is_reworded:
            self._add(place)
        elif is_forgotten or (retirement and not _was_restored(page, base, retirement)):
            self._merge.dead.append(place)
        elif known is None:
            fact = replace(page.fact(line), text=place.text)
            fact = _reset_idle_time(fact) if fact.kind == RULE else fact  # its activations were lost with its row
            self._keep(
                place, replace(fact, private=fact.private or (fact.origin == "file" and _is_secret(place, fact)))
            )
        elif (
            retirement
            or is_reworded
            or place.was_toggled
            or (page.is_private and not known.private)
            or _was_moved_or_restamped(place, home, base)
            or (
                page.space != known.space and self._sharing.is_unpublished(known)
            )  # an older database must not share it
        ):
            self._update(place, known, place.text if is_reworded else known.text, home, base)

    def _add(self, place: Place) -> None:
        (page, line), text = place, place.text
        # The editor's copy may be from before a fact was forgotten, or made private.
        was_private = page.stale and not page.is_private and _is_like(text, self._private)
        if (page.stale and self._tombstones.forgotten_at(text, page.space)) or (was_private and text in self._private):
            self._merge.dead.append(place)
            return
        tags = _tags(
            text, RULE if page.name == LEARNED_RULES else heading_tag(line.heading), TASK if line.has_box else None
        )
        fact = Fact(text, kind=_kind(text, tags, page.space), tags=tags, space=page.space, origin="file")
        private = page.is_private or was_private or _is_secret(place, fact) or is_secrets_heading(line.heading)
        self._keep(place, replace(fact, private=private, sources=(Source("file", text, fact.said_at),)))
        self._merge.touched.add(fact.id)

    def _update(self, place: Place, known: Fact, text: str, home: Page | None, base: BaseLine | None) -> None:
        page, line = place
        fact = replace(known, space=page.space, held=page.is_held, retired=None, successor=None)
        if base and line.written not in ("", base.written) and not page.stale:
            edited = page.fact(line)
            fact = replace(fact, tags=edited.tags, kind=edited.kind, pinned=edited.pinned, private=edited.private)
            fact = replace(fact, starts_at=edited.starts_at, expires_at=edited.expires_at, doubts=edited.doubts)
        if known.retired or text != known.text:  # a line that the owner restored or rewrote no longer expires
            fact = replace(fact, starts_at=None, expires_at=None, doubts=None if known.retired else fact.doubts)
        if page.is_private or (home and home.is_private):
            fact = replace(fact, private=page.is_private or _is_secret(place, fact))
        if fact.kind == RULE and page.is_auto_loaded and home is not page:
            fact = in_state(fact, "permanent")
        fact = _reset_idle_time(fact) if fact.rule_state != known.rule_state else fact
        is_promoted = fact.kind == RULE and "draft" in {*known.tags} - {*fact.tags}
        if (page.is_auto_loaded or is_promoted) and not fact.accepted:
            fact = replace(fact, origin="file")
        if text != known.text:
            sources = (*sources_for(text, known), Source("file", text, now()))
            tags = tuple(tag for tag in fact.tags if tag != NOT_SECRET)
            tags = tags if fact.list_name else _tags(text, *tags)
            fact = replace(fact, text=text, said_at=now(), origin="file", tags=tags)
            fact = replace(fact, private=fact.private or _is_secret(place, fact), sources=tuple(dict.fromkeys(sources)))
            if self._is_shared(known):
                self._reword_shared(place, known, fact)
                return
            self._merge.facts.append(replace(known, id=new_id(), retired="edited", successor=fact.id))
        self._keep(place, fact)
        self._merge.touched.add(fact.id)

    def _reword_shared(self, place: Place, old: Fact, new: Fact) -> None:
        """The new wording gets a new id, so that no other home's older copy of the line is taken for an edit."""
        key = self._tombstones.id_from(f"{old.id} {new.text}")  # the same if this merge is repeated after a kill
        if key in self._known and self._known[key].current:  # a reader saved the same edit again
            return
        new = replace(new, id=key, person=OWNER)
        self._keep(place, new)
        _restamp(place, place.line.stamp)
        self._merge.touched.add(new.id)
        if new.space == old.space:
            self._merge.facts += moved_conflicts(self._known.values(), old, new)
        if new.space == old.space or old.person == OWNER:
            space = old.space if new.space == old.space else DEFAULT_SPACE
            self._merge.facts.append(replace(old, space=space, retired="edited", successor=new.id))

    def _keep(self, place: Place, fact: Fact) -> None:
        fact = place.fitted(fact)
        place.line.stamp = write_stamp(replace(fact, private=False) if place.page.is_private else fact)
        self._merge.facts.append(fact)

    def _retire_missing(self) -> None:
        removed: dict[tuple[str, bool], list[Fact]] = defaultdict(list)  # by space, and whether they are list items
        for fact_id, (page, base) in self._lines.base.items():
            if fact_id in self._lines.matched or page.blank or base.since > page.revision:
                continue  # the line is present, or was lost rather than removed and will be written again
            fact = self._known.get(fact_id)
            if fact and fact.current and fact.kind == TASK and (line := _ticked_line(page, fact_id, base)):
                self._finish(Place(page, line), fact)
            elif fact and fact.current and (page.is_held or fact.is_ticked):
                self._merge.facts.append(replace(fact, retired="removed", held=False))
            elif fact and fact.current:
                removed[fact.space, bool(fact.list_name)].append(fact)
            elif fact is None and not self._tombstones.is_gone(fact_id):
                self._merge.undecided.add(fact_id)
        if len(self._merge.undecided) < BULK_IF_HALF:
            self._merge.removed_unread, self._merge.undecided = self._merge.undecided, set()
        for (space, are_items), facts in removed.items():
            total = sum(fact.current and fact.space == space and not fact.list_name for fact in self._known.values())
            is_bulk = len(facts) >= ALWAYS_BULK or (len(facts) >= max(BULK_IF_HALF, total / 2) and not are_items)
            self._merge.facts += [replace(fact, held=is_bulk, retired=None if is_bulk else "removed") for fact in facts]

    def _finish(self, place: Place, task: Fact) -> None:
        """Closes a task that the owner ticked. Its line stays, and needs its id so that forgetting can find it."""
        sources = (*task.sources, Source("file", task.text, now()))
        self._merge.facts.append(replace(task, retired="done", held=False, sources=sources))
        if not place.line.id:
            _restamp(place, write_stamp(replace(task, private=False)))


def _restamp(place: Place, stamp: str) -> None:
    place.line.stamp = stamp
    place.line.write_stamp()
    place.page.changed()


def _ticked_line(page: Page, fact_id: str, base: BaseLine) -> Line | None:
    return next((line for line in page.done if line.id == fact_id or not (line.id or line.digest != base.digest)), None)


def _is_secret(place: Place, fact: Fact) -> bool:
    """Detects only obvious secrets. The model checks the rest later, without locking the files."""
    typed = place.line.text
    return NOT_SECRET not in fact.tags and (redact(typed) != typed or is_plainly_secret(typed))


def _reset_idle_time(rule: Fact) -> Fact:
    """Adds a source dated now, which resets the rule's idle time."""
    return replace(rule, sources=(*rule.sources, Source("file", rule.text, now())))


def _was_restored(page: Page, base: BaseLine | None, retirement: str) -> bool:
    """Whether the owner restored a retired fact's line. One left by a failed write or a stale file does not count."""
    return base is None and (retirement == "removed" or (bool(page.latest_revision) and not page.stale))


def _was_moved_or_restamped(place: Place, home: Page | None, base: BaseLine | None) -> bool:
    """Whether the owner moved the line or edited its stamp."""
    page, line = place
    if base is None:
        return False
    return page is not home or (not page.stale and (line.written, line.heading) != (base.written, base.heading))


def _kind(text: str, tags: Sequence[str], space: str) -> str:
    """Chooses a fact's kind from its tags. Among personal facts, "Rules" may head house rules, not rules for agents."""
    is_for_agents = space != DEFAULT_SPACE or is_a_work_preference(text, is_a_taste=True)
    kinds = ("decision", RULE, TASK) if is_for_agents else ("decision", TASK)
    return next((kind for kind in kinds if kind in tags), "fact")


def _is_like(text: str, others: Sequence[str]) -> bool:
    return process.extractOne(text, others, scorer=fuzz.ratio, score_cutoff=ALIKE) is not None


def _tags(text: str, *more: str | None) -> tuple[str, ...]:
    """Tags without the model, which would keep the files locked for seconds when a long file is first read."""
    return tuple(dict.fromkeys([*filter(None, more), *tags_for(text, NO_MODELS)]))
