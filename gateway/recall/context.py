"""What a new conversation opens with, gathered from every layer that answers."""

from collections.abc import Callable, Mapping, Sequence
from datetime import tzinfo
from functools import partial
from typing import TYPE_CHECKING

from gateway.language.understanding import CONTEXT_TAG
from gateway.privacy import may_leave
from gateway.recall.fan_out import ask_all
from gateway.recall.merging import current_versions
from gateway.results import Context
from gateway.state.record import CLOUD, Record
from layers.fact import Fact, now
from layers.markdown.escaping import escape

if TYPE_CHECKING:
    from layers.supermemory import SupermemoryLayer

MOST_PER_SECTION, MOST_CHARACTERS_PER_SECTION = 20, 1500

# A fact appears once, in the first section that takes it.
_SECTIONS: Mapping[str, Callable[[Fact], bool]] = {
    "tasks": lambda fact: _is(fact, "task"),
    "pinned": lambda fact: fact.pinned,
    "health": lambda fact: _is(fact, "health"),
    "preferences": lambda fact: _is(fact, "preference"),
    "family": lambda fact: _is(fact, "family"),
    "projects": lambda fact: _is(fact, "project") or _is(fact, "decision"),
    "other": lambda _: True,
}
_ORDER = ("pinned", "health", "family", "preferences", "projects", "tasks", "other")


class Opener:
    def __init__(self, record: Record, cloud: "SupermemoryLayer | None", deadline: float, zone: tzinfo) -> None:
        self._record, self._cloud, self._deadline, self._zone = record, cloud, deadline, zone

    def context(self, space: str | None, *, wait_for_cloud: bool = True) -> Context:
        calls: dict[str, Callable[[], Sequence[Fact]]] = {
            layer.name: partial(layer.list, space) for layer in (self._record.sqlite, self._record.markdown)
        }
        if self._cloud and wait_for_cloud:
            calls[CLOUD] = partial(self._cloud.newest, space, self._deadline)
        answers, report = ask_all(calls, self._deadline)
        known = current_versions(self._record, [fact for facts in answers.values() for fact in facts])
        sections: dict[str, list[Fact]] = {name: [] for name in _ORDER}
        for fact in sorted(known.values(), key=lambda fact: fact.last_said, reverse=True):
            if may_leave(fact) and fact.accepted and not fact.held and space in (None, fact.space):
                section = sections[next(name for name, takes in _SECTIONS.items() if takes(fact))]
                size = sum(len(each.text) for each in section) + len(fact.text)
                if not section or (len(section) < MOST_PER_SECTION and size <= MOST_CHARACTERS_PER_SECTION):
                    section.append(fact)
        return Context(sections, self._render(sections), report)

    def _render(self, sections: Mapping[str, Sequence[Fact]]) -> str:
        """The tag marks it as recalled, so that it is never learned again when it turns up in a message."""
        moment = now().astimezone(self._zone)
        lines = [f"<{CONTEXT_TAG}>", f"What the owner has said, as of {moment:%A %Y-%m-%d %H:%M %Z} ({self._zone})."]
        for name, facts in sections.items():
            if facts:
                lines += ["", f"## {'Open tasks' if name == 'tasks' else name.capitalize()}"]
                lines += [f"- {escape(fact.text)} ({fact.last_said.astimezone(self._zone):%Y-%m-%d})" for fact in facts]
        return "\n".join([*lines, *([] if any(sections.values()) else ["Nothing yet."]), f"</{CONTEXT_TAG}>"])


def _is(fact: Fact, label: str) -> bool:
    return label == fact.kind or label in fact.tags
