"""Where a line belongs: which file, under which heading, and what fits in the auto-loaded one."""

import re
from datetime import datetime
from itertools import pairwise

from layers.fact import DEFAULT_SPACE, LOG_KINDS, Fact
from layers.markdown.escaping import escape
from layers.markdown.lines import Line, parse
from layers.markdown.page import AUTO_LOADED, HELD, LEARNED_RULES, PRIVATE, UNACCEPTED, WORK_LOG, Page
from layers.stamp import LABEL
from layers.words import content_words, fold, stem_keys

MOST_LINES, MOST_CHARACTERS = 199, 11_999
FACTS_PER_TOPIC = 500

PINNED, HEALTH, OTHER = "Pinned", "Health", "Other"
# In the order of the page: each section's tag, and its heading in Spanish.
_SECTIONS = {
    PINNED: (None, "Fijados"),
    HEALTH: ("health", "Salud"),
    "About me": ("about-me", "Sobre mí"),
    "Family": ("family", "Familia"),
    "People": ("people", "Gente"),
    "Pets": ("pets", "Mascotas"),
    "Home": ("home", "Casa"),
    "Car": ("car", "Vehículo"),
    "Work": ("work", "Trabajo"),
    "Money": ("money", "Dinero"),
    "Preferences": ("preference", "Preferencias"),
    "Interests": ("interests", "Aficiones"),
    "Routines": ("routines", "Rutinas"),
    "Dates": ("dates", "Fechas"),
    "Rules": ("rule", "Reglas"),
    "Projects": ("project", "Proyectos"),
    "Decisions": ("decision", "Decisiones"),
    "Open tasks": ("task", "Tareas pendientes"),
    OTHER: (None, "Otros"),
}
SECTIONS = tuple(_SECTIONS)
_BY_TAG = {tag: title for title, (tag, _) in _SECTIONS.items() if tag}
_BY_HEADING = {fold(name): title for title, (_, spanish) in _SECTIONS.items() for name in (title, spanish)}
_IN_TIME_ORDER = ("Rules", "Projects", "Decisions", "Open tasks")
_BY_IMPORTANCE = [*dict.fromkeys([PINNED, HEALTH, "About me", "Family", "Preferences", *_IN_TIME_ORDER, *SECTIONS])]

_SPANISH_INTRODUCTION = ("Memoria", "Un dato por línea. Añade, cambia o quita líneas con cualquier editor.")
_INTRODUCTIONS = {
    AUTO_LOADED: ("Memory", "One fact a line. Add, change or remove lines in any editor."),
    PRIVATE: ("Private", "These facts are never auto-loaded and never leave this machine."),
    HELD: ("Removed all at once", "Delete a line here to confirm its removal, or move it back to keep it."),
    UNACCEPTED: ("Not reviewed", "You did not say these yourself. Move a line to MEMORY.md to accept it."),
    LEARNED_RULES: (
        "Learned rules",
        "A rule's state is the tag in its comment. One with none, or moved to MEMORY.md, is permanent.",
    ),
    WORK_LOG: ("Work log", "What happened in coding sessions. Decisions link to these lines."),
}


def topic(fact: Fact) -> str:
    """Returns the section that the fact's kind names, else Health for an allergy, else the first that a tag names."""
    labels = [fact.kind, *["health"] * ("allergy" in fact.tags), *fact.tags]
    return next((_BY_TAG[label] for label in labels if label in _BY_TAG), OTHER)


def section(fact: Fact) -> str:
    return PINNED if fact.pinned else topic(fact)


def importance(fact: Fact) -> tuple[int, bool, datetime]:
    return -_BY_IMPORTANCE.index(section(fact)), "allergy" in fact.tags, fact.said_at


def heading_tag(heading: str) -> str | None:
    """Returns the tag that a line gets from the heading the owner put it under."""
    if title := _section_named(heading):
        return _SECTIONS[title][0]
    return "-".join(LABEL.findall(heading.lower()))[:40].strip("-") or None


def reserved_page(fact: Fact) -> str | None:
    """Returns the file for a fact that must stay out of MEMORY.md, or None for any other fact."""
    if fact.private:
        return PRIVATE
    if fact.held:
        return HELD
    if fact.rule_state not in (None, "permanent"):
        return LEARNED_RULES
    if fact.kind in LOG_KINDS:
        return WORK_LOG
    return None if fact.accepted else UNACCEPTED


def topic_page(fact: Fact, number: int) -> str:
    name = topic(fact).lower().replace(" ", "-")
    return f"topics/{name}.md" if number == 1 else f"topics/{name}-{number}.md"


def introduce(page: Page) -> None:
    """Replaces the page's lines with its title and introductory comment."""
    title, advice = _INTRODUCTIONS.get(page.name, ("More facts", "These did not fit in MEMORY.md."))
    title += "" if page.space == DEFAULT_SPACE else f": {page.space}"
    page.lines = parse("".join(text + page.newline for text in (f"# {title}", "", f"<!-- {advice} -->", "")))
    page.changed()


def insert(page: Page, line: Line, title: str) -> None:
    if not any(each.raw.strip() for each in page.lines if each.role != "trailer"):
        introduce(page)
    lines = page.lines = [each for each in page.lines if each.role != "trailer"]
    if not lines[-1].raw.endswith(("\n", "\r")):
        lines[-1].raw += page.newline
    headings = [index for index, each in enumerate(lines) if each.role == "heading"]
    if any(lines[index].raw.startswith("## ") for index in headings):
        titles = [index for index in headings if not lines[index].raw.startswith("###")]  # not "Work" under "Ana"
    else:
        titles = headings
    name = _section_named(title) or title.lower()
    names = {index: _section_named(lines[index].heading) or lines[index].heading.lower() for index in titles}
    start = next((index for index in titles if names[index] == name), None)
    if start is None:
        later = SECTIONS[SECTIONS.index(name) + 1 :] if name in SECTIONS else ()
        position = next((index for index in titles if names[index] in later), len(lines))
        title = _heading(title, _language_of(page)) if title in SECTIONS else title
        gap = [Line(page.newline)] if position and lines[position - 1].raw.strip() else []
        lines[position:position] = [*gap, _heading_line(page, title), Line(page.newline), line, Line(page.newline)]
        page.own_headings.add(title)
    else:
        end = next((index for index in headings if index > start), len(lines))
        end = max(index for index in range(start, end) if lines[index].raw.strip()) + 1
        is_sorted = page.is_auto_loaded and name in SECTIONS and name not in _IN_TIME_ORDER
        lines.insert(start + _place_among(lines[start:end], line) if is_sorted else end, line)
    page.changed()


def put_in_place_of(page: Page, old: Line, new: Line) -> None:
    """Moves a new line to where the one that it replaces is, if that is in its section or where the owner put it."""
    is_chosen = not (_section_named(old.heading) and is_movable(page, old))
    is_alone = not (old.parent or old.has_children or old.indent or page.list_name)
    if is_alone and (is_chosen or _section_named(old.heading) == section(page.fact(new))):
        page.drop(new)
        new.heading = old.heading
        page.lines.insert(page.lines.index(old), new)
        page.changed()


def needs_translating(page: Page, language: str) -> bool:
    """False if the owner named or renamed a section in the page's present language, and so has chosen it."""
    theirs = (line.heading for line in page.lines if line.role == "heading" and line.text not in page.own_headings)
    present = _language_of(page)
    return present != language and all(_language_of_heading(each) != present for each in theirs)


def translate(page: Page, language: str) -> None:
    """Puts the headings and the introduction that Recuerda wrote into English ("en") or Spanish ("es")."""
    for index, line in enumerate(page.lines):
        title = _section_named(line.heading) if line.role == "heading" and line.text in page.own_headings else None
        if title and (heading := _heading(title, language)) != line.text:
            page.lines[index] = _heading_line(page, heading)
            page.own_headings = page.own_headings - {line.text} | {heading}
            page.changed()
    old, new = (_INTRODUCTIONS[AUTO_LOADED], _SPANISH_INTRODUCTION)[:: 1 if language == "es" else -1]
    if page.dirty and [each.raw.strip() for each in page.lines[:3]] == [f"# {old[0]}", "", f"<!-- {old[1]} -->"]:
        page.lines[:3] = parse(f"# {new[0]}{page.newline * 2}<!-- {new[1]} -->{page.newline}")


def is_misfiled(page: Page, line: Line, title: str) -> bool:
    """Whether Recuerda put the line under another section than this one, and the owner has left it alone."""
    if page.list_name or _section_named(line.heading) in (None, title) or not is_movable(page, line):
        return False
    return all(each.role != "prose" for each in page.lines[page.lines.index(line) + 1 :][:1])  # a note on the line


def _section_named(heading: str) -> str | None:
    return _BY_HEADING.get(fold(heading))


def _heading(title: str, language: str) -> str:
    return _SECTIONS[title][1] if language == "es" else title


def _heading_line(page: Page, title: str) -> Line:
    return Line(f"## {escape(title)}{page.newline}", "heading", title, title)


def _language_of(page: Page) -> str:
    """Returns the language that most of the page's sections are named in."""
    languages = [_language_of_heading(line.heading) for line in page.lines if line.role == "heading"]
    return "es" if languages.count("es") > languages.count("en") else "en"


def _language_of_heading(heading: str) -> str | None:
    return _section_named(heading) and ("en" if heading.capitalize() in SECTIONS else "es")


def _place_among(lines: list[Line], new: Line) -> int:
    """Returns where a line goes in its section: an allergy first, and another after those about the same subject.

    A subject is taken to be the opening words and the names.
    """
    others = [index for index, line in enumerate(lines) if line.role == "item" and not _is_an_allergy(line)]
    if _is_an_allergy(new):
        return others[0] if others and not lines[others[0]].indent else len(lines)
    names = " ".join(word for word in new.text.split() if word[0].isupper())
    keys = {key for word in (*content_words(new.text)[:2], *content_words(names)) for key in stem_keys(word)}
    can_follow = (index for index, after in pairwise(others) if after == index + 1 and not lines[after].indent)
    shared = {index: len(keys.intersection(lines[index].keys)) for index in (*can_follow, len(lines) - 1)}
    return max(reversed(shared), key=shared.__getitem__) + 1


def _is_an_allergy(line: Line) -> bool:
    return "#allergy" in line.stamp.split()


def links(topics: list[Page]) -> str:
    named = [f"[{page.path.stem}]({page.name})" for page in topics if re.fullmatch(r"[\w./-]+", page.name)]
    return f"More facts, to read when needed: {', '.join(named)}" if named else ""


def fits(lines: list[Line], share: float = 1.0) -> bool:
    text = "".join(line.raw for line in lines)
    return len(text) <= MOST_CHARACTERS * share and len(text.splitlines()) <= MOST_LINES * share


def is_movable(page: Page, line: Line) -> bool:
    """Whether a line may be moved to another file: Recuerda wrote it and the owner has not touched it."""
    base = page.base.get(line.id)
    return not (line.has_children or line.parent or (base and base.touched) or page.fact(line).origin == "file")
