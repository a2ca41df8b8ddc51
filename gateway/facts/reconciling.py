"""Decides whether a fact is new, or duplicates, replaces or may conflict with similar facts. Writes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gateway.base.results import Saved
from gateway.models.loaded import NO_MODELS, LoadedModels
from gateway.nlp.coding.decisions import supersession_of_choices
from gateway.nlp.comparing.disagreements import may_disagree
from gateway.nlp.comparing.duplicates import is_same
from gateway.nlp.comparing.labels import are_different
from gateway.nlp.comparing.supersession import Supersession, Verdict, adds_an_item, judge_parts
from gateway.nlp.messages.understanding import Hints
from gateway.nlp.parsing.first_person import names
from gateway.nlp.parsing.statement import parse
from gateway.nlp.viewpoint import Viewpoint
from gateway.nlp.when.fact_dates import adds_a_date, in_same_notation, is_an_event, without_dates
from gateway.search.ranking import score_texts
from layers.fact import LOG_KINDS, ONLY_ME, RULE, Fact, Source, digest, now

MIN_SCORES_FOR_MODEL = (0.05, 0.2, 0.2)  # the scores that the three nearest facts need for the model to compare them


def reconcile(
    fact: Fact,
    neighbours: Sequence[Fact],
    cosines: Mapping[str, float],
    nlp: LoadedModels,
    hints: Hints,
    viewpoint: Viewpoint,
) -> Saved:
    """Returns the changes that saving the fact makes to it and to its neighbours, the most similar current facts.

    Another member's fact is never retired, and never retires this one. If they disagree, that is a conflict.
    """
    saved = _among_own(fact, [each for each in neighbours if each.person == fact.person], cosines, nlp, hints)
    others = [each for each in neighbours if each.person != fact.person and _are_comparable(each, fact)]
    if not others or saved.outcome == "duplicate" or not saved.fact.current:
        return saved
    # They are compared with names in place of "I", since "my car" is another car for each member.
    said = viewpoint.for_comparing(fact)
    stored = {each.id: each for each in others if not viewpoint.are_about_different_members(each, fact)}
    named = [*map(viewpoint.for_comparing, stored.values())]
    candidates = _nearest_first(said, named, cosines, nlp, hints)
    same = next((known for known, model in candidates if _agrees(known, said, model, hints, viewpoint)), None)
    if same and not saved.replaced and not fact.private and not same.private:
        sources = tuple(dict.fromkeys([*same.sources, *fact.sources])) if fact.accepted else same.sources
        return Saved("duplicate", replace(stored[same.id], sources=sources))
    verdicts = {known.id: _disagreement(known, said, model, hints) for known, model in candidates if known is not same}
    for known in (each for each in others if viewpoint.may_mean_one_relative(each, fact) and each.id not in stored):
        stored[known.id], verdicts[known.id] = known, _disagreement(known, fact, nlp, hints)
    wanted = ("replaces", "unsure") if fact.accepted or fact.kind == "decision" else ("replaces",)
    against = [stored[key] for each in wanted for key, verdict in verdicts.items() if verdict == each]
    # A fact names only one that it doubts. So those that doubted what it replaces now name it, and it names another.
    replaced = {each.id for each in saved.replaced}
    disputing = [replace(each, doubts=saved.fact.id) for each in against if each.doubts in replaced]
    disputed = next((each.id for each in against if each.doubts not in replaced), None)
    return replace(saved, fact=replace(saved.fact, doubts=disputed or saved.fact.doubts), disputing=disputing)


def _agrees(known: Fact, fact: Fact, nlp: LoadedModels, hints: Hints, viewpoint: Viewpoint) -> bool:
    members = (viewpoint.name, known.person, *viewpoint.others)
    is_of_the_same = all(names(known.text, each) == names(fact.text, each) for each in members)
    return is_of_the_same and _repeats(known, fact, nlp, hints)


def _disagreement(known: Fact, fact: Fact, nlp: LoadedModels, hints: Hints) -> Supersession:
    """Returns what the later of two members' facts would do to the earlier, had one person said both."""
    earlier, later = (fact, known) if known.said_at > fact.said_at else (known, fact)
    verdict = _supersession_verdict(earlier, later, nlp, is_hinted=hints.relations.get(known.id) == "replaces").outcome
    are_lasting = not any(each.expires_at or each.starts_at for each in (known, fact))
    return "unsure" if verdict == "no" and are_lasting and may_disagree(earlier.text, later.text, nlp) else verdict


def _among_own(
    fact: Fact, neighbours: Sequence[Fact], cosines: Mapping[str, float], nlp: LoadedModels, hints: Hints
) -> Saved:
    candidates = _nearest_first(fact, [each for each in neighbours if _are_comparable(each, fact)], cosines, nlp, hints)
    if same := next((known for known, model in candidates if _repeats(known, fact, model, hints)), None):
        if same.private and not fact.accepted and same.text != fact.text:
            # Reporting a duplicate would show the private original to an agent.
            return Saved("saved", replace(fact, private=True))
        if same.accepted or not fact.accepted:
            return Saved("duplicate", _merge_duplicate(same, fact))
        # The owner has now confirmed what an agent said, so the fact may replace older ones.
        difference = parse(same.text).compared_with(parse(fact.text))
        says_less = difference.dropped and not difference.added  # then the agent's fuller fact stays too
        fact = fact if says_less else replace(fact, id=same.id)
        candidates = [each for each in candidates if each[0] is not same]
    outdated: list[Fact] = []
    doubted: list[Fact] = []
    remaining: list[Fact] = []
    for known, model in candidates:
        if _share_a_message(known, fact):
            continue  # facts from the same message never replace each other
        if known.last_said > fact.said_at:
            outranks = known.accepted or not (fact.accepted or hints.never_replaces)
            # The new fact is the older of the two.
            if outranks and (late := _supersession_verdict(fact, known, model)).outcome == "replaces":
                fact = replace(fact, retired="replaced", successor=known.id)
                return Saved("saved", fact, remaining=rest_of(fact, late.remains))
        elif fact.accepted or not known.accepted or fact.origin == "agent":
            is_hinted = hints.relations.get(known.id) == "replaces"
            verdict, remains = _supersession_verdict(known, fact, model, is_hinted=is_hinted)
            if known.accepted and not fact.accepted:  # an agent can only raise a conflict for the owner to settle
                verdict = "unsure" if verdict == "replaces" else "no"
            if verdict == "replaces" and not hints.never_replaces:
                outdated.append(replace(known, retired="replaced", successor=fact.id))
                remaining += rest_of(outdated[-1], remains)
            elif verdict != "no" and (fact.accepted or known.accepted):
                doubted.append(known)
    if fact.kind == "decision" and len(outdated) > 1:  # "drop Redis" may mean the cache or the queue
        outdated, doubted = [], outdated
    if not outdated:
        return Saved("saved", replace(fact, doubts=doubted[0].id if doubted else None))
    if not remaining:  # a rewording that was saved as a second fact must not outlive the change
        copies = [known for known in doubted if known.accepted <= fact.accepted and _is_a_copy(known, outdated, nlp)]
        outdated += [replace(known, retired="replaced", successor=fact.id) for known in copies]
    return Saved("replaced", inheriting(fact, outdated), outdated, remaining=remaining)


def rest_of(replaced: Fact, text: str) -> list[Fact]:
    """Returns what is still true of a partly replaced fact, as a list of one new fact. Empty if `text` is empty."""
    sources = tuple(dict.fromkeys(replace(each, wording=text) for each in replaced.sources))
    rest = replace(replaced, id=id_of_rest(replaced), text=text, retired=None, successor=None, sources=sources)
    return [rest] if text else []


def id_of_rest(replaced: Fact) -> str:
    """Returns the id that the remainder of a partly replaced fact has or would have."""
    return digest(f"{replaced.id} {replaced.successor}")


def inheriting(fact: Fact, outdated: Sequence[Fact]) -> Fact:
    """Returns the fact, pinned or private if any of the facts that it replaces was."""
    facts = [fact, *outdated]
    return replace(fact, pinned=any(each.pinned for each in facts), private=any(each.private for each in facts))


def _share_a_message(known: Fact, fact: Fact) -> bool:
    messages = {source.message_id for source in fact.sources} - {""}
    return any(source.message_id in messages for source in known.sources)


def _are_comparable(known: Fact, fact: Fact) -> bool:
    """Rules and log entries (paths, errors) are comparable only if their text is equal, as one character matters."""
    if {known.kind, fact.kind}.isdisjoint([RULE, *LOG_KINDS]):
        return True
    return known.kind == fact.kind and known.text.casefold().rstrip(".!") == fact.text.casefold().rstrip(".!")


def _repeats(known: Fact, fact: Fact, nlp: LoadedModels, hints: Hints) -> bool:
    outlasts = known.expires_at and not fact.expires_at and not is_an_event(fact.text)
    if adds_a_date(known.text, fact.text) or adds_an_item(known.text, fact.text):
        return False
    if (outlasts or known.starts_at != fact.starts_at) and known.text != fact.text:
        return False
    old, new = without_dates(known.text), without_dates(fact.text)
    return is_same(old, in_same_notation(old, new), nlp, is_hinted=hints.relations.get(known.id) == "same")


def _is_a_copy(known: Fact, outdated: Sequence[Fact], nlp: LoadedModels) -> bool:
    """Whether it probably says no more than a replaced fact. The threshold is the lower one that a hint gives."""
    return any(is_same(each.text, known.text, nlp, is_hinted=True) for each in outdated)


def _supersession_verdict(earlier: Fact, later: Fact, nlp: LoadedModels, *, is_hinted: bool = False) -> Verdict:
    if earlier.kind == later.kind == "decision" and (outcome := supersession_of_choices(earlier.text, later.text)):
        return Verdict(outcome)
    if later.expires_at and not earlier.expires_at and not is_an_event(earlier.text):
        return Verdict("no")  # a week in Lisbon does not replace where someone lives
    if bool(later.starts_at) != bool(earlier.starts_at) and not (earlier.starts_at and parse(later.text).is_negated):
        return Verdict("no")  # one is true today, and the other only in the future
    if are_different(earlier.text, later.text, nlp):
        return Verdict("no")  # the alarm code does not replace the gate code
    verdict = judge_parts(earlier.text, later.text, nlp, is_hinted=is_hinted)
    if verdict.outcome == "no" and earlier.starts_at and _may_cancel(earlier, later):
        return Verdict("unsure")  # otherwise the plan would replace true facts on its start date
    return Verdict("unsure") if verdict.remains and earlier.is_about_software else verdict


def _may_cancel(plan: Fact, later: Fact) -> bool:
    """Whether `later` may cancel the plan: it is negated, and names a place or firm that the plan names."""
    planned, said = parse(without_dates(plan.text)), parse(later.text)
    names = [each for each in planned.content[1:] if each.is_name and each not in planned.subject]
    return said.is_negated and not planned.is_negated and any(map(said.has, names))


def _nearest_first(
    fact: Fact, neighbours: Sequence[Fact], cosines: Mapping[str, float], nlp: LoadedModels, hints: Hints
) -> list[tuple[Fact, LoadedModels]]:
    """Ranks the neighbours, each paired with the models that should compare it.

    The model is slow, so it compares only the nearest few and those with a hint. The rest are compared by their words.
    """
    scores = score_texts(
        without_dates(fact.text), [(known.text, (), cosines.get(known.id)) for known in neighbours], nlp
    )
    ranked = sorted(zip(scores, neighbours, strict=True), key=lambda each: -each[0])
    others = [each for each in ranked if not _share_a_message(each[1], fact)]
    nearest = [known.id for (score, known), least in zip(others, MIN_SCORES_FOR_MODEL, strict=False) if score >= least]
    return [(known, nlp if known.id in (*nearest, *hints.relations) else NO_MODELS) for _, known in ranked]


def _merge_duplicate(known: Fact, again: Fact) -> Fact:
    if not again.accepted:
        return known  # an agent repeating what it was told is no new evidence
    return replace(
        known,
        sources=tuple(dict.fromkeys([*known.sources, *again.sources])),
        tags=tuple(dict.fromkeys([*(tag for tag in known.tags if tag != ONLY_ME), *again.tags])),
        pinned=known.pinned or again.pinned,
        private=known.private or again.private,
        held=False,
        expires_at=known.expires_at and max(known.expires_at, again.expires_at or known.expires_at),
    )


def superseded(older: Fact, newer: Fact) -> Fact:
    """Retires `older`. A task superseded by anything but a task is marked done, with a source that records when."""
    if older.kind != "task" or newer.kind == "task":
        return replace(older, retired="replaced", successor=newer.id)
    finished = Source(newer.sources[0].channel if newer.sources else "file", older.text, now())
    return replace(older, retired="done", successor=newer.id, sources=(*older.sources, finished))
