"""Splits a message into clauses that make sense alone: by its punctuation, and then by the tagger."""

import re
from dataclasses import replace
from itertools import pairwise

from gateway.models.loaded import LoadedModels
from gateway.nlp import commands, lexicon, locales
from gateway.nlp.classifier import classify
from gateway.nlp.messages.fragments import completed, is_exception
from gateway.nlp.messages.requests import parts_of, read_request
from gateway.nlp.messages.spans import MOST_WORDS, NUMBERED
from gateway.nlp.parsing.clauses import Clause, split, without_lead_in
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import read

MOST_CLAUSES = 60  # the tagger reads these; of the rest, only those whose words suggest a fact

_MOST_JOINED_WORDS = 25
_DEPENDENT, _ALIKE, _SURE, _CERTAIN, _NEW_PART = 0.3, 0.1, 0.7, 0.9, 0.5  # the tagger's probabilities

_TWO_PREDICATES = re.compile(
    r"(?P<subject>i['’]?m|i am|soy|(?:(?:my|mi) )?\w+ (?:is|es)) (?P<first>(?:an? )?[^\W\d]+) (?:and|y) "
    r"(?P<second>(?-i:[a-zñ])[^,;]{2,40})",
    re.IGNORECASE,
)
_REPORTS, _THAT = re.compile(r"\w (?:that|que) "), re.compile(r"^(?:that|que) (?!(?:is|was|es) )")
_JOINING = re.compile(rf"^{locales.phrases('clauses.conjunctions')} ", re.IGNORECASE)


def clauses_of(message: str, after: str, nlp: LoadedModels) -> list[Clause]:
    """`after` is the fact said just before, which a fragment may refer to."""
    clauses: list[Clause] = []
    for whole in split(message, after=after):
        if not nlp.available or len(clauses) > MOST_CLAUSES or len(whole.wording.split()) > MOST_WORDS:
            clauses.append(whole)
            continue
        for each in _predicates(whole, nlp) or _parts(whole, nlp):
            if clauses and _is_reported_too(clauses[-1], each, nlp):
                each = replace(each, text=_THAT.sub("", each.text))
            if not each.has_question_mark and each.wording.endswith(each.text):
                previous, text = clauses[-1].text if clauses else after, each.text
                is_an_exception = is_exception(each.wording) or is_exception(_word_before(each, message))
                text = completed(
                    text, previous, nlp, is_same_sentence=not each.opens_sentence, is_exception=is_an_exception
                )
                each = replace(each, text=text)
            joined = _joined(clauses[-1], each, message, nlp) if clauses else None
            clauses[len(clauses) - bool(joined) :] = [joined or each]
    return clauses


def _joined(first: Clause, second: Clause, message: str, nlp: LoadedModels) -> Clause | None:
    """Returns two clauses as one if they tell one fact: news of a change and the new value, or a fact and its rest.

    Examples are "I got promoted, I'm head chef now" and "work gave me a phone, it's 555 0188".
    """
    found = re.search(f"{re.escape(first.wording)}([^\\n]{{1,12}}?){re.escape(second.wording)}", message)
    is_exclaimed = first.wording.endswith("!")
    if not found or (second.opens_sentence and not is_exclaimed):
        return None
    if _is_one_question(first, found[0], second, nlp):
        return replace(first, wording=found[0], text=f"{first.text}{found[1]}{second.wording}")
    if first.has_question_mark or second.has_question_mark:
        return None
    text, news, rest = f"{first.text}{found[1]}{second.wording}", read(first.text, nlp), read(second.text, nlp)
    is_uncompleted = second.wording.endswith(second.text)
    if not (rest.values and is_uncompleted and len(text.split()) <= _MOST_JOINED_WORDS):
        return None
    is_dependent = nlp.tagger.tag(second.text).labels["fragment"]["fragment"] > _DEPENDENT
    is_dependent &= not parse(second.text).is_in_first_person or second.statement.language == "es"
    is_only_news = news.mode in ("changed", "ended") and not (news.values or news.old_values)
    is_only_news &= not any(parse(each).content for each in news.subjects) and rest.mode == "changed"
    is_alike = news.shares_attribute(rest) > _ALIKE or max(news.attributes.values(), default=0) < _SURE
    if not ((is_dependent and not second.opens_sentence) or (is_only_news and is_alike)):
        return None
    is_one_part = nlp.tagger.tag(text).marks["parts"][1:, 1].max() < _NEW_PART
    is_a_fact = all(classify(each, nlp)["fact"] > 0.5 for each in (text, *[first.text] * is_dependent))
    return replace(first, wording=found[0], text=text) if is_one_part and is_a_fact else None


def _is_one_question(first: Clause, both: str, second: Clause, nlp: LoadedModels) -> bool:
    """Whether the second clause only looks like a fact, as in "how much did the hotel | and car hire cost in all"."""
    if not first.statement.opens_with(lexicon.QUESTION_WORDS) or len(both.split()) > _MOST_JOINED_WORDS:
        return False
    outside = nlp.tagger.tag(both).marks["facts"][-len(second.wording.split()) :, 0]
    return bool(outside.min() > 0.5) and classify(second.text, nlp)["fact"] > 0.5


def _word_before(clause: Clause, message: str) -> str:
    return "".join(message.partition(clause.wording)[0][-20:].split()[-1:])


def _is_reported_too(first: Clause, second: Clause, nlp: LoadedModels) -> bool:
    """Whether the second continues "we agreed that ...", so that its "que" opens no question."""
    if (
        second.opens_sentence
        or second.has_question_mark
        or not (_THAT.match(second.text) and _REPORTS.search(first.text))
    ):
        return False
    return classify(first.text, nlp)["fact"] > 0.5


def _predicates(clause: Clause, nlp: LoadedModels) -> list[Clause]:
    """Splits "I'm vegetarian and allergic to shellfish" in two, if the halves give different attributes."""
    found = None if clause.has_question_mark or clause.statement.is_negated else _TWO_PREDICATES.fullmatch(clause.text)
    if not found or found["second"] not in clause.wording or parse(found["second"]).verb_at is not None:
        return []
    first, second = (f"{found['subject']} {found[each]}" for each in ("first", "second"))
    are_facts = all(classify(each, nlp)["fact"] > _CERTAIN for each in (first, second))
    if not are_facts or read(first, nlp).shares_attribute(read(second, nlp)) > _ALIKE:
        return []
    opening = clause.wording[: clause.wording.rindex(found["second"])].rsplit(maxsplit=1)[0]
    return [
        replace(clause, wording=opening, text=first),
        replace(clause, wording=found["second"], text=second, opens_sentence=False),
    ]


def _parts(clause: Clause, nlp: LoadedModels) -> list[Clause]:
    """Splits a clause that holds several facts or questions, unless that would cut a fact off from its subject."""
    wordings = [*parts_of(clause.wording, nlp)] if clause.wording.endswith(clause.text) else []
    if len(wordings) < 2 or commands.to_remember(clause.text) is not None:
        return [clause]
    parts = [read_request(each, nlp) for each in wordings]
    for left, right in pairwise(parts):
        is_about_another = bool(read(left.text, nlp).subjects) and not parse(right.text).is_in_first_person
        is_cut_off = left.intent == right.intent == "fact" and is_about_another and not read(right.text, nlp).subjects
        rest = parse(_JOINING.sub("", right.text))
        is_cut_off |= right.intent == "fact" and rest.verb_at is None and rest.opens_with(lexicon.PREPOSITIONS | {"a"})
        is_cut_off |= left.intent == "fact" and parse(left.text).words[-1:] in (("que",), ("that",))
        is_cut_off |= right.intent == "fact" and bool(NUMBERED.fullmatch(left.text))
        if is_cut_off or "chatter" in (left.intent, right.intent) or not rest.content:
            return [clause]
    return [
        replace(
            clause,
            wording=each.text,
            text=_JOINING.sub("", without_lead_in(each.text)).rstrip(",") or each.text,
            has_question_mark=clause.has_question_mark and each.intent != "fact",
            opens_sentence=clause.opens_sentence and each is parts[0],
        )
        for each in parts
    ]
