"""Decides whether a later statement replaces an earlier fact, or some parts of it. The other parts stay true.

Start with `judge_parts`, which calls `supersession` for each claim in the fact. When the result is "unsure", both are
kept and the owner is asked.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from gateway.models.loaded import NO_MODELS, LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.classifier import classify
from gateway.nlp.comparing import relations
from gateway.nlp.comparing.attributes import has_new_value
from gateway.nlp.comparing.changes import Change
from gateway.nlp.comparing.roles import roles_swapped
from gateway.nlp.lexicon import ADDS, CHANGES, CUE_WORDS, FORMER, ONE_OFF, UNSURE
from gateway.nlp.parsing.parts import Listing, Part, listings, mentions, without
from gateway.nlp.parsing.statement import Statement, Token, parse
from gateway.nlp.secrets.rules import is_sensitive
from gateway.nlp.when.fact_dates import without_dates

Supersession = Literal["replaces", "unsure", "no"]

_THRESHOLD, _THRESHOLD_IF_EXPECTED, _THRESHOLD_TO_ASK = 0.78, 0.5, 0.4
_THRESHOLD_OF_THE_READER = 0.9
_RELATED = 0.3  # the similarity below which two statements with no word in common are about different things

_MEASURES = locales.words("attributes.measures")
_RELATIVES = frozenset(lexicon.KIN.values()) - {"girlfriend", "boyfriend", "partner"}
_OPPOSITES = [pair for each in (("in", "out"), ("on", "off"), ("up", "down")) for pair in (each, each[::-1])]
MOST_READ = 6  # parts that the model reads; the rest are compared by their words
_ONLY = locales.words("attributes.only")


class Verdict(NamedTuple):
    """What a later statement does to an earlier fact."""

    outcome: Supersession
    remains: str = ""  # what is left of the earlier fact, if only a part is replaced


def judge_parts(earlier: str, later: str, nlp: LoadedModels, *, is_hinted: bool = False) -> Verdict:
    """Compares each clause and list item of `earlier` with `later`. Returns the outcome and the text that remains."""
    whole, new = listings(earlier), parse(without_dates(later))
    if len(whole) <= 1 and all(len(each.items) == 1 for each in whole):
        return Verdict(supersession(without_dates(earlier), new.text, nlp, is_hinted=is_hinted))
    parts = sorted(
        (part for each in whole for part in _affected_parts(each, new)), key=lambda each: -_overlap(each, new)
    )
    ended: list[Part] = []
    outcome: Supersession = "no"
    for index, part in enumerate(parts):
        model = nlp if index < MOST_READ else NO_MODELS
        verdict = supersession(_text(part), new.text, model, is_hinted=is_hinted and not index)
        if verdict == "replaces" and _is_covered(part, new):
            ended.append(part)
        elif verdict != "no" or _may_be_denied(part, new):
            outcome = "unsure"
    return Verdict("replaces", without(whole, ended)) if ended else Verdict(outcome)


def what_remains(earlier: str, later: str, nlp: LoadedModels) -> str:
    """Returns what is left of `earlier` once the owner has confirmed that `later` replaces it.

    If no part is clearly replaced, the most similar part is removed.
    """
    verdict, whole, new = judge_parts(earlier, later, nlp), listings(earlier), parse(without_dates(later))
    if verdict.outcome == "replaces" or not whole:
        return verdict.remains

    def nearness(part: Part) -> float:
        return _overlap(part, new) + nlp.similarity(_text(part), new.text)

    clause, items = max((part for each in whole for part in _affected_parts(each, new)), key=nearness)
    if (named := clause.named_in(new)) and len(items) < len(clause.items):
        items = named
    elif not (named or _applies_to_whole_clause(clause, new)):
        items = max(([item] for item in clause.items), key=lambda each: nearness((clause, each)))
    return without(whole, [(clause, items)])


def adds_an_item(known: str, said: str) -> bool:
    """Whether `said` lists an item that `known` lacks, however similar the two are otherwise."""
    old = parse(known)
    lists = [each for each in listings(said) if len(each.items) > 1]
    is_longer = sum(len(each.items) for each in lists) > sum(len(each.items) for each in listings(known))
    is_comparable = is_longer and old.language == parse(said).language
    return is_comparable and any(_is_partly_in(each, old) for each in lists)


def supersession(earlier: str, later: str, nlp: LoadedModels, *, is_hinted: bool = False) -> Supersession:
    """Returns "replaces", "unsure" or "no". Word rules settle the clear cases, and the model judges the rest.

    `is_hinted` means that a language model saw a replacement. That lowers the threshold; the word rules still apply.
    """
    old, new = parse(earlier), parse(later)
    change = Change(old, new, nlp)
    if ADDS.search(new.plain) or UNSURE.search(new.plain) or change.is_about_the_past:
        return "no"
    if change.is_a_return or change.is_a_settlement or (old.is_negated != new.is_negated and _is_denied(old, new)):
        return "replaces"
    if (settled := has_new_value(old, new)) is not None:
        return "replaces" if settled else "no"
    if not nlp.available or not _same_people(old, new) or change.is_a_part_payment or change.is_another_client:
        return "no"
    if change.says_back and has_new_value(old, old) is not None:
        return "no"  # the earlier gives a home, a job or a car
    has_cue = bool(CHANGES.search(new.plain)) or old.is_negated != new.is_negated
    shares_a_word = any(map(new.has, old.content))
    if new.is_negated and not shares_a_word and any(each.is_name for each in new.content[1:]):
        return "no"  # "I'm not moving to Lugo" denies something else than "I live in Leeds"
    if not (has_cue or shares_a_word or nlp.similarity(earlier, later) > _RELATED):
        return "no"
    chances = relations.chances(earlier, later, nlp)
    # The model is weak at arithmetic: "the same" with another number is the same thing with a new value.
    chance = chances["replaces"] + chances["same"] * old.compared_with(new).swaps("number")
    is_guarded = change.is_another_allergy or change.adds_a_value or ONE_OFF.search(new.plain) or _is_reversed(old, new)
    is_guarded = is_guarded or change.leaves_it_true or change.is_another_matter
    # "Changed the safe's code" says that something changed, but not that it is the tablet's code.
    is_guarded = is_guarded or (not shares_a_word and _is_about_a_thing(old) and old.language == new.language)
    is_guarded = is_guarded or (not has_cue and _may_be_two_things(old, new)) or _would_lose_something(old, new, nlp)
    if chance > (_THRESHOLD_IF_EXPECTED if is_hinted or change.is_an_update else _THRESHOLD) and not is_guarded:
        return "replaces"
    # The regression counts a plan as no replacement. The reader does, which matters once the plan's day has come.
    is_likely = change.gives_the_same_attribute and nlp.judge(earlier, later)["replaces"] > _THRESHOLD_OF_THE_READER
    return (
        "unsure" if chance > _THRESHOLD_TO_ASK or is_likely or (is_hinted and not change.is_another_allergy) else "no"
    )


def _would_lose_something(old: Statement, new: Statement, nlp: LoadedModels) -> bool:
    """Whether `old` has information that `new` neither repeats nor contradicts."""
    _, _, dropped, added = old.compared_with(new)
    names = [[each for each in side if each.is_name] for side in (dropped, added)]
    # "My flight moved to the 5th" does not say that it is no longer to Berlin.
    if {*names[0]} - {old.tokens[0]} and not names[1] and dropped and any(each.is_value for each in added):
        return all(each.is_value or each.word in CUE_WORDS for each in added)
    days = [token for token in old.content if token.kind == "weekday"]
    if any(map(new.has, days)) and not all(map(new.has, days)) and new.is_negated:
        return True
    # "I don't eat meat on Fridays" says nothing about the other days.
    if new.is_negated and not dropped and any(each.kind == "weekday" for each in added):
        return True
    # A change of medicine does not replace a diagnosis.
    shares_a_word = any(new.has(token) for token in old.content if token.kind != "person" and token not in old.subject)
    return not shares_a_word and classify(old.text, nlp)["health"] > 0.5


def _is_about_a_thing(statement: Statement) -> bool:
    return any(token.kind == "word" and not token.is_capitalised for token in statement.subject)


def _is_reversed(old: Statement, new: Statement) -> bool:
    """Whether the roles are swapped and no number is shared: a trip there and back, or debts in both directions."""
    return roles_swapped(old, new) and not any(token.kind == "number" and old.has(token) for token in new.content)


def _is_denied(old: Statement, new: Statement) -> bool:
    """Whether one is the other with a "not", and nothing limits the denial to a day or a place."""
    difference = old.compared_with(parse(CHANGES.sub("", new.plain)))
    is_same_person = bool(old.subject) or old.is_in_first_person == new.is_in_first_person
    is_limited = FORMER.search(new.plain) or ONE_OFF.search(new.plain)
    is_reworded = difference.dropped or difference.added or len(old.content) < 2 or is_limited
    return is_same_person and not (is_reworded or roles_swapped(old, new))


def _same_people(old: Statement, new: Statement) -> bool:
    by_name = any(token.is_name and token.key != "doctor" and new.has(token) for token in old.content)
    return old.kin == new.kin or (by_name and not new.kin) or (by_name and not old.kin and bool(old.subject))


def _may_be_two_things(old: Statement, new: Statement) -> bool:
    """Whether they may be about two occasions, two boxes or two sons. Asked only if no word signals a change."""
    difference = old.compared_with(new)
    is_another_day = difference.swaps("weekday") and any(each.kind == "number" for each in old.content)
    if FORMER.search(new.plain) or difference.swaps("contrast") or is_another_day:
        return True
    if any(old.has_any({one}) and new.has_any({other}) and not old.has_any({other}) for one, other in _OPPOSITES):
        return True  # "check-in" and "check-out"
    if difference.swaps("code") and old.verb_at is not None and not old.subject:  # "I take B12", "I take B6"
        return True
    if old.verb_at and _is_labelled(old, difference.dropped) and _is_labelled(new, difference.added):
        return True
    if not old.subject and _ends_in_a_label(old) and _ends_in_a_label(new):
        return True
    is_a_relative = len(old.subject) == 1 and old.subject[0].key in _RELATIVES
    return is_a_relative and len(old.content) - len(difference.dropped) == 1


def _is_labelled(statement: Statement, differing: Sequence[Token]) -> bool:
    """Whether a number names the thing, as in "box 12 holds the cables", instead of measuring it."""
    end = statement.verb_at
    for index, token in enumerate(statement.tokens):
        if token in differing and token.kind in ("number", "code"):
            is_numbered = index > 0 and statement.tokens[index - 1].key == "number"
            in_subject = index < (len(statement.tokens) - 2 if end is None else end)
            if is_numbered or (in_subject and index > 0):
                return True
    return False


def _ends_in_a_label(statement: Statement) -> bool:
    """Whether it ends in a number that names a thing ("I take route 66"), not a measure ("I wear size 8")."""
    if len(statement.tokens) < 2 or is_sensitive(statement.text):
        return False
    noun, last = statement.tokens[-2:]
    return last.kind == "number" and noun.kind == "word" and noun.word not in lexicon.VERBS | _MEASURES


def _is_partly_in(clause: Listing, statement: Statement) -> bool:
    """Whether the statement has one of the items in full, and no word of another."""
    found = [[mentions(statement, token) for token in parse(item).content] for item in clause.items]
    return any(map(all, found)) and not all(map(any, found))


def _affected_parts(clause: Listing, new: Statement) -> list[Part]:
    """Returns each item that `new` singles out, or else the whole clause."""
    named = clause.named_in(new)
    if 0 < len(named) < len(clause.items) and not _restates_list(clause, new):
        return [(clause, [item]) for item in named]
    return [(clause, clause.items)]


def _restates_list(clause: Listing, new: Statement) -> bool:
    """Whether `new` restates the list, so that the items it names are kept: "I only take iron"."""
    old = parse(clause.text)
    openings = [parse(each.before) for each in listings(new.text) if len(each.items) > 1]
    opens_alike = any(all(old.has(token) or token.word in CUE_WORDS for token in each.content) for each in openings)
    return old.is_negated == new.is_negated and (opens_alike or new.has_any(_ONLY))


def _is_covered(part: Part, new: Statement) -> bool:
    """Whether the part can be retired whole: it is one item, or every item that `new` omits is a day or a number."""
    clause, items = part
    unnamed = [parse(item) for item in items if item not in clause.named_in(new)]
    return len(items) == 1 or all(token.is_value for item in unnamed for token in item.content)


def _may_be_denied(part: Part, new: Statement) -> bool:
    """Whether `new` repeats all the part's words, perhaps misspelt, and only one of the two is negated."""
    return _overlap(part, new) == 1 and new.is_negated != parse(_text(part)).is_negated


def _applies_to_whole_clause(clause: Listing, new: Statement) -> bool:
    """Whether `new` applies to the whole clause: it gives a new value, or denies all ("Mateo has no allergies")."""
    old = parse(clause.text)
    if has_new_value(old, new) or _is_covered((clause, clause.items), new):
        return True
    has_own_object = not all(mentions(old, token) for token in parse(CHANGES.sub("", new.plain)).content)
    is_about_it = all(mentions(new, token) for token in parse(clause.before).content)
    return is_about_it and (old.is_negated == new.is_negated or not has_own_object)


def _overlap(part: Part, new: Statement) -> float:
    """Returns the fraction of the part's content words that `new` mentions."""
    content = parse(_text(part)).content
    return sum(mentions(new, token) for token in content) / max(1, len(content))


def _text(part: Part) -> str:
    return without_dates(part[0].with_only(part[1]))
