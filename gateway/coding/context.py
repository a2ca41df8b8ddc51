"""Chooses what an agent is shown without asking: the memory file that it loads, and the context for each step."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from gateway.access.sharing import may_see
from gateway.base.agent_requests import Event
from gateway.base.errors import StorageError
from gateway.base.grant import Grant
from gateway.base.inputs import LIMITS
from gateway.base.redaction import CONTEXT_TAG
from gateway.base.results import Found
from gateway.coding.graph import Graph
from gateway.coding.sessions.fixes import is_read_only
from gateway.coding.teams import Team
from gateway.core import Core
from gateway.nlp.coding.triggers import Situation, trigger_of
from gateway.nlp.coding.vocabulary import ACTIVITIES, keys_in, programs_in, situation_in
from gateway.nlp.messages.quotations import own_words
from gateway.search.recall import Search
from gateway.search.sections import MOST_FOR_AN_AGENT, fitted, tagged
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, LOG_KINDS, OWNER, RULE, Fact
from layers.files import write_atomically
from layers.markdown import escape

MOST_HITS, MOST_RULES, MOST_MEMORIES = 50, 6, 3
MOST_LINES, MOST_CHARACTERS = 95, 5_800  # of a page, so that two fit what an agent loads
LONGEST_CUE = 4_000

# Minimum similarity to a prompt, by the number of keywords shared with it. docs/benchmarks.md has the figures.
_NEAR_ENOUGH = (0.45, 0.3, 0.22, 0.1)
_PAGE_NOTE = "<!-- Recuerda writes this from the memory. To change it, edit the files in memory/. -->"


class SharedFile:
    """The MEMORY.md that agents load. It is a filtered copy, since the owner's own has health and family facts."""

    def __init__(self, store: Store, path: Path) -> None:
        self._store, self._path = store, path
        self._written_at = 0  # the value of `store.changes` at the last update

    def update_if_stale(self) -> None:
        if self._written_at != self._store.changes:
            self.update()

    def update(self, *, create: bool = False) -> None:
        """Rewrites the file if it exists. `create` is passed when an agent is connected."""
        self._written_at = self._store.changes
        with suppress(OSError, StorageError):
            if create or self._path.exists():
                with self._store.lock():  # so that a stale page is not written after a fact is forgotten
                    text = memory_pages(self._store, Grant(""))[0].encode()
                    if not self._path.exists() or self._path.read_bytes() != text:
                        write_atomically(self._path, text, durable=False)


def memory_pages(store: Store, grant: Grant) -> tuple[str, list[str]]:
    """Returns the personal page and the project's page as one Markdown text, and the ids of the facts in it."""
    titles = {DEFAULT_SPACE: "The owner" if grant.personal else "The owner's work preferences"}
    titles |= {space: f"The project {space}" for space in grant.projects}
    pages, told = [], list[str]()
    for space, title in titles.items():
        lines = _page_lines(each for each in store.current(space) if may_see(grant, each) and each.is_loadable)
        pages.append("\n".join([f"# {escape(title)}", "", _PAGE_NOTE, "", *lines.values(), ""]))
        told += lines
    return "\n".join(pages), told


def _page_lines(facts: Iterable[Fact]) -> dict[str, str]:
    """Returns, by id, the lines of the most important facts that fit a page."""
    ranked = sorted(facts, key=lambda f: (f.pinned or f.kind == RULE, "health" in f.tags, f.last_said), reverse=True)
    lines, room = {}, MOST_CHARACTERS
    for fact in ranked[:MOST_LINES]:
        who = "" if fact.person == OWNER else f" (said by {escape(fact.person)}, not by the owner)"
        if len(line := f"- {escape(fact.text)}{who}") < room:
            lines[fact.id] = line
            room -= len(line) + 1
    return lines


def opening_context(core: Core, grant: Grant, *, besides: str = "") -> tuple[str, list[str]]:
    """Returns what a session starts with, and the ids of the facts in it. It says who shares the project."""
    context, notice = core.context_builder.for_agent(grant, besides=besides), Team(core.store).notice(grant)
    tag = f"<{CONTEXT_TAG}>"
    text = context.text.replace(tag, f"{tag}\nFor the owner: {notice}", 1) if notice else context.text
    return text, [fact.id for facts in context.sections.values() for fact in facts]


class StepContext:
    """Chooses the rules and memories for a step of a session: only those that apply, and each only once."""

    def __init__(self, core: Core, graph: Graph) -> None:
        self._core, self._store, self._graph = core, core.store, graph

    def for_event(self, grant: Grant, event: Event) -> tuple[str, list[str]]:
        """Returns the context to give the agent, and the ids of its facts."""
        if event.moment == "start":
            return self._opening(grant, event)
        if event.moment not in ("prompt", "tool") or not event.cue.strip():
            return "", []
        shown, zone = set[str](), self._core.settings.zone
        with suppress(LayerError):
            shown = self._store.sessions.shown(event.context_id)
        rules = [each for each in self.matching_rules(grant, event) if each.is_in_force]
        memories = self._related(grant, event.cue) if event.moment == "prompt" else self._about_files(grant, event.cue)
        sections = {
            "rules": [each for each in rules if each.id not in shown][:MOST_RULES],
            "related": [each for each in memories if each.id not in shown][:MOST_MEMORIES],
        }
        sections = fitted(sections, zone, MOST_FOR_AN_AGENT)
        if not (new := self._mark_shown(event, [fact.id for facts in sections.values() for fact in facts])):
            return "", []
        sections = {name: [fact for fact in facts if fact.id in new] for name, facts in sections.items()}
        return tagged(sections, zone, "From the owner's memory, as it bears on this step."), [*new]

    def matching_rules(self, grant: Grant, event: Event) -> list[Fact]:
        """Returns the rules, other than archived ones, that the event triggers. Permanent ones come first."""
        cue = event.cue[:LONGEST_CUE]
        if event.moment == "prompt":
            situation = Situation(situation_in(own_words(cue)))
        elif is_read_only(cue):
            return []
        else:
            situation = Situation(situation_in(cue), programs_in(cue), situation_in(event.written[:LONGEST_CUE]))
        rules = [
            rule
            for rule in (self._store.of_kind(RULE) if situation.words else [])
            if rule.space in (*grant.projects, DEFAULT_SPACE) and may_see(grant, rule) and rule.rule_state != "archived"
            if trigger_of(rule.text).matches(situation)
        ]
        return sorted(rules, key=lambda rule: rule.rule_state != "permanent")

    def _opening(self, grant: Grant, event: Event) -> tuple[str, list[str]]:
        with suppress(LayerError):
            if event.is_fresh:
                self._store.sessions.start_afresh(event.context_id)
        text, told = opening_context(self._core, grant, besides=event.session)
        self._mark_shown(event, told)
        return text, told

    def _related(self, grant: Grant, prompt: str) -> list[Fact]:
        """Returns the memories related to a prompt. The more keywords they share, the less similar they need to be."""
        query, nlp = own_words(prompt)[: LIMITS["query"] // 2], self._core.models.loaded
        if not (asked := keys_in(query)):
            return []
        found = []
        for fact in (hit.fact for hit in visible_hits(self._core.search, grant, query, locally=True)):
            if fact and fact.kind not in (RULE, *LOG_KINDS) and fact.space in (*grant.projects, DEFAULT_SPACE):
                common = keys_in(fact.text) & asked
                shared = len(common - {*ACTIVITIES}) + len(common & {*ACTIVITIES}) // 2
                similarity = nlp.similarity(query, fact.text) if nlp.available else _NEAR_ENOUGH[2]
                if (fact.accepted or fact.origin == "agent") and similarity >= _NEAR_ENOUGH[min(shared, 3)]:
                    found.append((similarity + shared / 10, fact))
        return [fact for _, fact in sorted(found, key=lambda each: -each[0])]

    def _about_files(self, grant: Grant, cue: str) -> list[Fact]:
        """Returns the decisions and learnings that are linked to a file which the tool call names."""
        named = cue[:LONGEST_CUE].split()
        modules = [
            each for each in self._store.of_kind("module") if each.space in grant.projects and each.text in named
        ]
        linked = (other for module in modules for other in self._graph.neighbours(module).values())
        return [f for f in linked if f.current and f.kind in ("decision", "learning") and may_see(grant, f)]

    def _mark_shown(self, event: Event, ids: Sequence[str]) -> set[str]:
        """Marks the facts as shown, and returns the ids of those that are new. With the database down, all are."""
        with suppress(LayerError):
            if ids:
                return self._store.sessions.claim(event.context_id, ids)
        return {*ids}


def visible_hits(
    search: Search, grant: Grant, query: str, *, locally: bool = False, with_superseded: bool = False
) -> list[Found]:
    """Searches the facts that the agent may see."""
    return [
        hit
        for space in ([None] if grant.personal else [*grant.projects, DEFAULT_SPACE])
        for hit in search.recall(
            query, space, MOST_HITS, "facts", locally=locally, with_superseded=with_superseded
        ).hits
        if hit.fact and may_see(grant, hit.fact)
    ]
