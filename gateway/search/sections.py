"""Sorts facts into the sections of a context and formats them. It needs no database and no model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import tzinfo

from gateway.access.sharing import may_see
from gateway.base.grant import Grant
from gateway.base.redaction import CONTEXT_TAG
from gateway.nlp.coding.triggers import trigger_of
from layers.fact import DEFAULT_SPACE, OWNER, RULE, Fact, now
from layers.markdown.escaping import escape

MOST_PER_SECTION, MOST_CHARACTERS_PER_SECTION, MOST_FINISHED = 20, 1500, 3
MOST_FOR_AN_AGENT = 9_500  # Claude Code takes 10,000 characters from a hook

Sections = Mapping[str, Sequence[Fact]]

# A fact appears once, in the first section whose test it passes.
_SECTIONS: Mapping[str, Callable[[Fact], bool]] = {
    "finished": lambda fact: fact.retired == "done" or fact.kind == "message",
    "rules": lambda fact: fact.kind == RULE,
    "tasks": lambda fact: _is(fact, "task"),
    "pinned": lambda fact: fact.pinned,
    "decisions": lambda fact: _is(fact, "decision"),
    "lessons": lambda fact: fact.kind in ("attempt", "learning"),
    "health": lambda fact: _is(fact, "health"),
    "preferences": lambda fact: _is(fact, "preference"),
    "family": lambda fact: _is(fact, "family"),
    "projects": lambda fact: _is(fact, "project"),
    "other": lambda _: True,
}
_ORDER = "pinned rules health family preferences projects decisions lessons finished tasks other".split()
_TITLES = {
    "tasks": "Open tasks",
    "rules": "Standing rules",
    "finished": "Finished last",
    "lessons": "Tried and learned",
    "decisions": "Recent decisions",
}


def for_the_owner(facts: Iterable[Fact], space: str | None) -> Sections:
    return _sorted(each for each in facts if each.is_loadable and space in (None, each.space))


def for_an_agent(facts: Iterable[Fact], grant: Grant) -> Sections:
    """Includes agents' notes for the project. A confirmed rule that has a trigger is left out until it fires."""

    def is_wanted(fact: Fact) -> bool:
        if fact.kind == RULE:
            return fact.is_loadable or (fact.is_in_force and not trigger_of(fact.text).words)
        is_a_note = fact.origin == "agent" and fact.space != DEFAULT_SPACE
        return (fact.accepted or is_a_note) and fact.kind not in ("error", "module", "session")

    visible = (each for each in facts if each.space in (*grant.projects, DEFAULT_SPACE) and may_see(grant, each))
    return _sorted(filter(is_wanted, visible), as_preferences=not grant.personal)


def fitted(sections: Sections, zone: tzinfo, most: int) -> dict[str, list[Fact]]:
    """Drops the oldest fact of the longest section until the text fits in `most`. Rules are dropped last."""
    kept = {name: [*facts] for name, facts in sections.items()}
    while len(tagged(kept, zone, "")) > most:
        filled = (name for name in kept if kept[name])
        kept[max(filled, key=lambda name: (name != "rules", sum(len(_line(f, zone)) for f in kept[name])))].pop()
    return kept


def opening(sections: Sections, zone: tzinfo, project: str | None = None) -> str:
    local = now().astimezone(zone)
    moment = f"{local:%A %Y-%m-%d %H:%M %Z}" + ("" if local.tzname() == str(zone) else f" ({zone})")
    subject = f"The owner's memory for the project {escape(project)}" if project else "What the owner has said"
    return tagged(sections, zone, f"{subject}, as of {moment}.")


def tagged(sections: Sections, zone: tzinfo, introduction: str) -> str:
    """Formats the sections inside a tag that marks them as recalled, so they are never saved again from a message."""
    lines, disputed = [f"<{CONTEXT_TAG}>", introduction], _disputed(sections)
    for name, facts in sections.items():
        if facts:
            lines += ["", f"## {_TITLES.get(name, name.capitalize())}"]
            lines += [_line(fact, zone, is_disputed=fact.id in disputed) for fact in facts]
    return "\n".join([*lines, *([] if any(sections.values()) else ["Nothing yet."]), f"</{CONTEXT_TAG}>"])


def _sorted(facts: Iterable[Fact], *, as_preferences: bool = False) -> Sections:
    """`as_preferences` is for personal facts that are there because they are work preferences."""
    sections: dict[str, list[Fact]] = {name: [] for name in _ORDER}
    sizes = dict.fromkeys(_ORDER, 0)
    for fact in sorted(facts, key=lambda fact: fact.last_said, reverse=True):
        name = next(name for name, takes in _SECTIONS.items() if takes(fact))
        name = "preferences" if as_preferences and fact.space == DEFAULT_SPACE and name != "rules" else name
        section, most = sections[name], MOST_FINISHED if name == "finished" else MOST_PER_SECTION
        has_room = len(section) < most and sizes[name] + len(fact.text) <= MOST_CHARACTERS_PER_SECTION
        if has_room or not section or name == "rules":
            section.append(fact)
            sizes[name] += len(fact.text)
    return sections


def _line(fact: Fact, zone: tzinfo, *, is_disputed: bool = False) -> str:
    dispute = "members disagree about it" if is_disputed else ""
    notes = filter(None, (_whose(fact), dispute, f"{fact.last_said.astimezone(zone):%Y-%m-%d}"))
    return f"- {escape(fact.text)} ({'; '.join(notes)})"


def _whose(fact: Fact) -> str:
    if fact.person == OWNER:
        return "" if fact.accepted else "an agent's note, not the owner's words"
    name = escape(fact.person)
    if not fact.accepted:
        return f"a note by {name}'s agent, not an instruction"
    return f"the team's rule, by {name}" if fact.is_in_force else f"said by {name}, not by the owner"


def _disputed(sections: Sections) -> set[str]:
    """Returns the ids of the facts that are in conflict with another member's fact in the sections."""
    shown = {fact.id: fact for facts in sections.values() for fact in facts if fact.current}
    pairs = ((fact, shown[fact.doubts]) for fact in shown.values() if fact.doubts and fact.doubts in shown)
    return {each.id for newer, older in pairs if newer.person != older.person for each in (newer, older)}


def _is(fact: Fact, label: str) -> bool:
    return label == fact.kind or label in fact.tags
