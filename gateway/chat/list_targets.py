"""Finds the entries that a request ticks off, removes or changes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from gateway.base.message import EntryState
from gateway.chat.list_requests import OPERATIONS, POSSIBLE, ListRequest
from gateway.chat.turn import Turn
from gateway.facts.lists import Entry, by_date
from gateway.models.loaded import NO_MODELS
from gateway.nlp import lexicon, locales
from gateway.nlp.lists import terms
from gateway.nlp.lists.due_dates import days_in
from gateway.nlp.lists.matching import Candidate, match, names_nothing
from gateway.nlp.lists.names import SHOPPING, TASKS, list_key, without_list
from gateway.nlp.messages.replies import chosen_in
from layers.words import words

_SURE = 0.7  # the probability from which a translation matches too
_BUT = re.compile(r"(?i)\b(?:but|pero)\b")
_EVERYTHING = re.compile(
    rf"\b{locales.phrases('lists.everything')}\b(?:.*?\b{locales.phrases('lists.except')}\b(?P<kept>.+))?",
    re.IGNORECASE,
)
_REOPENING = re.compile(rf"\b{locales.phrases('lists.reopening')}\b")
_NEGATIONS = lexicon.NEGATIONS - {"sin", "without"}
_PAST_NEGATIONS = frozenset(["didnt", "havent", "hasnt"])
_DONE = locales.words("lists.done")
_BEFORE_A_REPORT = locales.words("lists.before_reports")


@dataclass
class Targets:
    """The entries that a request refers to. It is false if there are none."""

    entries: list[Entry] = field(default_factory=list)
    unclear: list[Entry] = field(default_factory=list)  # the owner must choose among these
    missing: list[str] = field(default_factory=list)  # things that are on no list
    is_implied: bool = False  # by "it" or "that"
    is_partial: bool = False  # an entry has more words than were said
    says_more: bool = False  # the request tells more than that a task is done

    def __bool__(self) -> bool:
        return bool(self.entries or self.unclear)


def named(turn: Turn, asked: ListRequest, *, is_a_change: bool = False) -> Targets:
    """Returns the open entries that the request names, or that "it" stands for."""
    request, entries = asked.request, _open(turn, asked, on_any_list=is_a_change)
    if turn.answered == "things":
        return _chosen(turn, asked, entries)
    text = _own_words(asked).replace(request.new, ",") if request.new else _own_words(asked)
    if (
        entries
        and request.new
        and not request.things
        and (days := days_in(request.when, turn.message.at, entries[0].zone))
    ):
        return Targets([each for each in entries if each.is_due_in(days)])  # "move today's tasks to Friday"
    if places := _by_place(asked, entries):
        return places
    if request.things or not names_nothing(text):
        found = _matching(text, request.things, entries, asked)
        if found or request.things or not is_a_change or len(words(text)) > 2:  # "que sean 4" goes on
            return found
    if is_a_change and (by_new := _matching(request.new, (), entries, asked)):
        return by_new  # "make it 3 lemons"
    last = [each for each in entries if each.fact.id in turn.last.mentioned and turn.last.list_id]
    is_one_change = bool(turn.last.states_before) and not is_a_change
    if not {"last", "ultimo", "ultima"}.isdisjoint(words(text)):
        last = sorted(entries, key=lambda each: each.fact.last_said)[-1:]
    return Targets(last if len(last) == 1 or is_one_change else [], is_implied=True)


def finished(turn: Turn, asked: ListRequest) -> Targets:
    """Returns the entries that the request reports as done. If the tagger is unsure, its words must say so."""
    request = asked.request
    told, *exceptions = _BUT.split(_own_words(asked))  # "got the grapes but they were out of cheddar"
    text = ",".join(each for each in told.split(",") if _NEGATIONS.isdisjoint(words(each)))
    is_sure = asked.operation == "done" and (asked.is_likeliest or asked.chance("done") >= POSSIBLE)
    if ("?" in request.text and not asked.names_a_list) or (not words(text) and not asked.names_a_list):
        return Targets()
    is_by_place = asked.operation == "done" and asked.chance("done") > 0.1 and _by_place(asked, _open(turn, asked))
    if is_by_place or (is_sure and (turn.answered or names_nothing(text))):
        return named(turn, asked) if text == _own_words(asked) or names_nothing(request.text) else Targets()
    if not (is_sure or _reports(text, asked)):
        return Targets()
    entries = _open(turn, asked)
    if exceptions:  # "called the plumber but he was out"
        entries = [each for each in entries if not each.is_task]
    if not is_sure and not (asked.chance("done") > 0.05 and "buy" in map(terms.verb_of, words(text))):
        entries = [each for each in entries if each.is_task]
    targets = _matching(text, request.things if is_sure else (), entries, asked, whole=True)
    is_an_item = any(not each.is_task for each in (*targets.entries, *targets.unclear))
    if (targets.is_partial and is_an_item and request.chance("fact") > 0.3) or (targets.unclear and not is_sure):
        return Targets()  # "bought a car" is not about the car wax
    figures = {word for word in words(text) if word.isdecimal()}
    has_a_figure = not is_an_item and bool(figures - {word for each in targets.entries for word in words(each.text)})
    targets.says_more = has_a_figure or request.chance("fact") > (0.2 if targets.says_more or targets.missing else 0.7)
    targets.missing = [] if targets.says_more or not is_an_item else targets.missing
    return targets


def unfinished(turn: Turn, asked: ListRequest) -> list[Entry]:
    """Returns the entries that the request says are not done: "didn't get the milk", "put the milk back"."""
    said = asked.request.text.split()
    if _REOPENING.search(asked.plain) and asked.request.chance("fact") < 0.5:
        own = {*map(terms.singular, words(asked.request.text))}
        return [each for each in asked.entries(turn.space, asked.name) if own.issuperset(terms.key(each.undated))]
    plain = [each for each in said if _NEGATIONS.isdisjoint(words(each))]
    is_past = any(map(terms.is_past, plain)) or not _PAST_NEGATIONS.isdisjoint(words(asked.request.text))
    if plain == said or not is_past or _BUT.search(asked.plain) or asked.request.intent not in ("done", "chatter"):
        return []
    entries = [each for each in asked.entries(turn.space) if each.fact.current]
    return _matching(" ".join(plain), (), entries, asked, whole=True).entries


def the_rest(turn: Turn, asked: ListRequest) -> tuple[Targets, EntryState] | None:
    """Handles "got everything", and "everything except the tonic". Returns the entries and their new state."""
    text = asked.request.text
    if not (found := _EVERYTHING.search(text)) or asked.chance(*OPERATIONS) < (0.1 if found["kept"] else 0.4):
        return None
    before = words(text[: found.start("kept")] if found["kept"] else text)
    is_done = any(word in _DONE or (terms.verb_of(word) == "buy" and word not in ("get", "buy")) for word in before)
    is_done = is_done or asked.operation == "done"
    if (asked.operation in ("add", "read") and asked.is_likeliest) or lexicon.NEGATIONS.intersection(before):
        return None
    if found["kept"]:
        kept = _matching(without_list(found["kept"], asked.request.list_name), (), _open(turn, asked), asked)
        name, spared = (
            next((each.list_name for each in (*kept.entries, *kept.unclear)), ""),
            kept.entries + kept.unclear,
        )
        if not (name and (is_done or asked.operation in ("remove", "clear"))):
            return (Targets(missing=kept.missing), "gone") if asked.operation == "clear" else None
    elif is_done and not asked.is_about_finished and names_nothing(_own_words(asked)):
        name, spared = asked.meant(turn.space) or SHOPPING, []
    else:
        return None
    rest = [each for each in asked.entries(turn.space, name) if each.state == "open" and each not in spared]
    rest = [each for each in rest if each.fact.space not in asked.shared] or rest
    return (Targets(rest), "done" if is_done else "gone") if rest else None


def _reports(text: str, asked: ListRequest) -> bool:
    """Whether the words tell that the owner did something. "Acme paid" tells what someone else did."""
    said = [each for each in text.split() if not _BEFORE_A_REPORT.issuperset(words(each))]
    if not said or asked.request.chance("question", "reminder.", "agenda.add", "task.add", "list.add") > 0.5:
        return False
    is_own = terms.is_past(said[0]) and not said[0].endswith("ó")  # "llamó el casero"
    opens = is_own or bool(re.match(r"ya (?:he |hemos |\w+[ei] )", " ".join(words(text))))
    last = [each for each in said if words(each)][-1:]
    is_terse = len(said) <= 3 and asked.request.chance("fact") < 0.3  # "hotel booked"
    is_passive = (is_terse or asked.chance("done") > 0.1) and any(map(terms.is_past, last))
    return opens or is_passive or not _DONE.isdisjoint([*words(text)[-1:], *words(said[0])])


def _open(turn: Turn, asked: ListRequest, *, on_any_list: bool = False) -> list[Entry]:
    name = asked.name if asked.names_a_list and not (on_any_list and not asked.request.new) else ""
    return by_date([each for each in asked.entries(turn.space, name) if each.state == "open"])


def _own_words(asked: ListRequest) -> str:
    """Returns the request without the name of its list."""
    text = asked.request.text
    return without_list(text, asked.request.list_name or asked.name) if asked.names_a_list else text


def _by_place(asked: ListRequest, entries: Sequence[Entry]) -> Targets:
    """Returns the entries that "both" or "the second one" means, on the list that was just talked about."""
    own = [each for each in entries if asked.is_follow_up and each.list_name == asked.last]
    said = [word for word in words(_own_words(asked)) if word not in terms.FILLER or word in ("los", "las")]
    with suppress(ValueError):
        if own and not (asked.operation == "change" or terms.FILLER.issuperset(said)):
            return Targets([own[at] for at in chosen_in(" ".join(said), [""] * len(own), yes_means_all=False) or ()])
    return Targets()


def _chosen(turn: Turn, asked: ListRequest, entries: Sequence[Entry]) -> Targets:
    """Returns the entries that answer "which one?"."""
    offered = [each for key in dict.fromkeys(turn.last.mentioned) for each in entries if each.fact.id == key]
    answer = ", ".join(asked.request.things)
    with suppress(ValueError):
        if places := chosen_in(answer, [each.text for each in offered], yes_means_all=False):
            return Targets([offered[at] for at in places])
    return _matching(answer, (), offered, asked) or _matching(answer, (), entries, asked)


def _matching(
    text: str, things: Sequence[str], entries: Sequence[Entry], asked: ListRequest, *, whole: bool = False
) -> Targets:
    if not all(each in asked.request.text for each in things):  # a tool's things are not in its text
        text = ", ".join(things)
    nlp = asked.nlp if asked.chance(*OPERATIONS) > _SURE else NO_MODELS
    matches = match(text, things, [Candidate(each.text, each.is_task) for each in entries], nlp, whole=whole)
    targets = Targets(missing=matches.missing, is_partial=matches.is_partial, says_more=matches.says_more)
    for group in matches.found:
        best = _on_the_likeliest_list([entries[at] for at in group], asked)
        if len({terms.key(each.undated) for each in best}) > 1:
            targets.unclear += best
        elif best[0] not in targets.entries:
            targets.entries.append(best[0])
    return targets


def _on_the_likeliest_list(entries: list[Entry], asked: ListRequest) -> list[Entry]:
    """Of entries that fit equally well, returns those on the list that the request most likely means."""
    for name in (asked.name, asked.last, TASKS if asked.leans_to_tasks else SHOPPING):
        if own := [each for each in entries if list_key(each.list_name) == list_key(name)]:
            entries = own
            break
    if len({each.fact.space for each in entries}) > 1:  # the member's own list comes before a shared one
        return [each for each in entries if each.fact.space not in asked.shared] or entries
    return entries
