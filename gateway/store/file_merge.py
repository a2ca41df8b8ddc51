"""The three-way merge of the Markdown now, the Markdown at the last merge, and the store. It writes no file.

docs/memory-files.md lists the cases.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from rapidfuzz import fuzz, process

from gateway.base.fact_versions import sources_for
from gateway.base.rule_states import in_state
from gateway.nlp.secrets import is_secrets_heading, redact
from gateway.nlp.sensitivity.classifier import is_plainly_secret
from gateway.nlp.tags import tags_for
from gateway.nlp.work_preferences import is_a_work_preference
from gateway.store.line_matching import ALIKE, LineMatcher, Place
from gateway.store.tombstones import Tombstones
from layers.fact import DEFAULT_SPACE, NOT_SECRET, RULE, Fact, Source, new_id, now
from layers.markdown import Page
from layers.markdown.layout import heading_tag
from layers.markdown.page import LEARNED_RULES, Seen
from layers.stamp import write_stamp

ALWAYS_BULK, BULK_IF_HALF = 10, 5


@dataclass
class Merge:
    facts: list[Fact]  # to store
    dead: list[Place]  # lines to take out
    cut_short: list[Page]
    touched: set[str] = field(default_factory=set)  # lines that the owner added or changed
    # Removed lines whose fact cannot be read now. A few are retired by id; a bulk removal waits in `undecided`.
    removed_unread: set[str] = field(default_factory=set)
    undecided: set[str] = field(default_factory=set)


class FileMerger:
    def __init__(self, pages: Sequence[Page], known: Mapping[str, Fact], tombstones: Tombstones) -> None:
        corrections = tombstones.corrections(known)
        self._known, self._tombstones = {**known, **{fact.id: fact for fact in corrections}}, tombstones
        self._private = [fact.text for fact in self._known.values() if fact.private and fact.current]
        self._lines = lines = LineMatcher(pages, self._known).run()
        self._merge = Merge(corrections, [*lines.copies, *lines.torn], [place.page for place in lines.torn])

    def run(self) -> Merge:
        for place in self._lines.new:
            self._add(place)
        for place in self._lines.matched.values():
            self._compare(place)
        self._retire_missing()
        return self._merge

    def _compare(self, place: Place) -> None:
        (page, line), known = place, self._known.get(place.line.id)
        home, seen = self._lines.base.get(line.id, (None, None))
        # Only the owner changes a fact's words, so a line that differs from the store is the newer of the two.
        is_reworded = bool(seen and line.digest != seen.digest) or bool(known and place.text != known.text)
        retirement = known.retired if known else self._tombstones.retirement(line.id)
        is_forgotten = line.id in self._tombstones.forgotten_ids
        if is_forgotten and (self._tombstones.forgotten_at(place.text, page.space) or (page.stale and not seen)):
            self._merge.dead.append(place)
        elif (is_forgotten or retirement) and is_reworded:
            self._add(place)
        elif is_forgotten or (retirement and not _was_restored(page, seen, retirement)):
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
            or (page.is_private and not known.private)
            or _was_moved_or_restamped(place, home, seen)
        ):
            self._update(place, known, home, seen)

    def _add(self, place: Place) -> None:
        (page, line), text = place, place.text
        # The editor's copy may be from before a fact was forgotten, or made private.
        was_private = page.stale and not page.is_private and _is_like(text, self._private)
        if (page.stale and self._tombstones.forgotten_at(text, page.space)) or (was_private and text in self._private):
            self._merge.dead.append(place)
            return
        tags = _tags(
            text, RULE if page.name == LEARNED_RULES else heading_tag(line.heading), "task" if line.is_task else None
        )
        fact = Fact(text, kind=_kind(text, tags, page.space), tags=tags, space=page.space, origin="file")
        private = page.is_private or was_private or _is_secret(place, fact) or is_secrets_heading(line.heading)
        self._keep(place, replace(fact, private=private, sources=(Source("file", text, fact.said_at),)))
        self._merge.touched.add(fact.id)

    def _update(self, place: Place, known: Fact, home: Page | None, seen: Seen | None) -> None:
        (page, line), text = place, place.text
        fact = replace(known, space=page.space, held=page.is_held, retired=None, successor=None)
        if seen and line.written not in ("", seen.written) and not page.stale:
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
            self._merge.facts.append(replace(known, id=new_id(), retired="edited", successor=fact.id))
            sources = (*sources_for(text, known), Source("file", text, now()))
            tags = _tags(text, *(tag for tag in fact.tags if tag != NOT_SECRET))
            fact = replace(fact, text=text, said_at=now(), origin="file", tags=tags)
            fact = replace(fact, private=fact.private or _is_secret(place, fact), sources=tuple(dict.fromkeys(sources)))
        self._keep(place, fact)
        self._merge.touched.add(fact.id)

    def _keep(self, place: Place, fact: Fact) -> None:
        place.line.stamp = write_stamp(replace(fact, private=False) if place.page.is_private else fact)
        self._merge.facts.append(fact)

    def _retire_missing(self) -> None:
        removed: dict[str, list[Fact]] = defaultdict(list)
        for fact_id, (page, seen) in self._lines.base.items():
            if fact_id in self._lines.matched or page.blank or seen.since > page.revision:
                continue  # the line is present, or was lost rather than removed and will be written again
            fact = self._known.get(fact_id)
            if fact and fact.current and page.is_held:
                self._merge.facts.append(replace(fact, retired="removed", held=False))
            elif fact and fact.current:
                removed[fact.space].append(fact)
            elif fact is None and not self._tombstones.is_gone(fact_id):
                self._merge.undecided.add(fact_id)
        if len(self._merge.undecided) < BULK_IF_HALF:
            self._merge.removed_unread, self._merge.undecided = self._merge.undecided, set()
        for space, facts in removed.items():
            total = sum(fact.current and fact.space == space for fact in self._known.values())
            is_bulk = len(facts) >= ALWAYS_BULK or len(facts) >= max(BULK_IF_HALF, total / 2)
            self._merge.facts += [replace(fact, held=is_bulk, retired=None if is_bulk else "removed") for fact in facts]


def _is_secret(place: Place, fact: Fact) -> bool:
    """Detects only obvious secrets. The model checks the rest later, without locking the files."""
    typed = place.line.text
    return NOT_SECRET not in fact.tags and (redact(typed) != typed or is_plainly_secret(typed))


def _reset_idle_time(rule: Fact) -> Fact:
    """Adds a source dated now, which resets the rule's idle time."""
    return replace(rule, sources=(*rule.sources, Source("file", rule.text, now())))


def _was_restored(page: Page, seen: Seen | None, retirement: str) -> bool:
    """Whether the owner restored a retired fact's line. One left by a failed write or a stale file does not count."""
    return seen is None and (retirement == "removed" or (bool(page.latest_revision) and not page.stale))


def _was_moved_or_restamped(place: Place, home: Page | None, seen: Seen | None) -> bool:
    """Whether the owner moved the line or edited its stamp."""
    page, line = place
    if seen is None:
        return False
    return page is not home or (not page.stale and (line.written, line.heading) != (seen.written, seen.heading))


def _kind(text: str, tags: Sequence[str], space: str) -> str:
    """Chooses a fact's kind from its tags. Among personal facts, "Rules" may head house rules, not rules for agents."""
    is_for_agents = space != DEFAULT_SPACE or is_a_work_preference(text, is_a_taste=True)
    kinds = ("decision", RULE, "task") if is_for_agents else ("decision", "task")
    return next((kind for kind in kinds if kind in tags), "fact")


def _is_like(text: str, others: Sequence[str]) -> bool:
    return process.extractOne(text, others, scorer=fuzz.ratio, score_cutoff=ALIKE) is not None


def _tags(text: str, *more: str | None) -> tuple[str, ...]:
    """Tags without the model, which would keep the files locked for seconds when a long file is first read."""
    return tuple(dict.fromkeys([*filter(None, more), *tags_for(text, None)]))
