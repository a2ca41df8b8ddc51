"""Extracts the facts from a clause, by combining the model's label for the clause with its marks on each word."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon
from gateway.nlp.classifier import classify
from gateway.nlp.lexicon import FORMER, UNSURE
from gateway.nlp.messages.requests import NOR
from gateway.nlp.parsing.clauses import Clause, Piece, without_lead_in
from gateway.nlp.parsing.statement import Statement, parse
from gateway.nlp.reading import read
from layers.words import fold, wordset

MOST_WORDS = 70  # that the model reads at once
_LIKELY, _CERTAIN, _MARKED, _MARKED_IN_A_QUESTION = 0.55, 0.92, 0.8, 0.75
_LINKING = wordset("who whos that which is que q es quien")
_OPENING = lexicon.SELF | lexicon.POSSESSIVES | wordset("soy estoy tengo somos")
_BEFORE_A_NOUN = lexicon.DETERMINERS | lexicon.INDEFINITES | wordset("de del al con of")
NUMBERED = re.compile(r"\w+ \d\d?")  # "flat 1", which is the subject of what follows
_CONTINUES = re.compile(r"(?:and|y|but|pero|also|adem[aá]s)\b", re.IGNORECASE)
_WINDOW, _OVERLAP = 50, 18  # words
_REACH = 4  # words before a span that may change its meaning


class Span(NamedTuple):
    """A run of words that the model marks as a fact."""

    start: int  # in words, within the clause
    end: int
    text: str
    chance: float


def in_statement(clause: Clause, message: str, nlp: LoadedModels) -> list[Piece]:
    """Returns the facts in a statement: the whole clause, the marked spans that can stand alone, or none."""
    whole, chance = [Piece(clause.wording, clause.text)], classify(clause.text, nlp)["fact"]
    if (found := _spans_in(clause.wording, message, nlp)) is None:
        return whole if chance > _LIKELY else in_long_clause(clause, nlp)
    words, spans = clause.wording.split(), [span for span in found if span.chance > _MARKED]
    if not spans:
        return whole if chance > (_LIKELY if found else _CERTAIN) else []
    if _stand_alone(spans, words, clause, nlp):
        before, after = " ".join(words[: spans[0].start]), " ".join(words[spans[-1].end :])
        is_buried, apart = len(f"{before} {after}".split()) > 3, [Piece(span.text, span.text) for span in spans]
        if chance <= _LIKELY and is_buried:
            return [each for each in apart if _says_something(parse(each.text))]
        if (len(spans) > 1 or is_buried) and _is_filler(before, after, nlp):
            return apart
    is_all_marked = sum(span.end - span.start for span in spans) >= len(words) - 3
    return whole if chance > _LIKELY or (is_all_marked and _says_something(parse(clause.text))) else []


def in_long_clause(clause: Clause, nlp: LoadedModels) -> list[Piece]:
    """Returns the facts in a long unpunctuated text, read in overlapping windows so that none is cut in two."""
    words, found = clause.wording.split(), list[str]()
    for start in range(0, max(1, len(words) - _OVERLAP), _WINDOW - _OVERLAP):
        window = words[start : start + _WINDOW]
        text = " ".join(window)
        if not parse(text).has_any(_OPENING) or len(text) > 20 * _WINDOW:
            continue
        for span in _spans_in(text, text, nlp) or ():
            is_cut = (start and span.start < _REACH) or (span.end == len(window) and start + _WINDOW < len(words))
            stated = parse(span.text)
            has_subject = (stated.opens_with(_OPENING) or bool(stated.subject)) and _says_something(stated)
            is_whole = not (is_cut or _changes_meaning(parse(" ".join(window[: span.start]))))
            if span.chance > _MARKED and has_subject and is_whole:
                found.append(span.text)
    found = [*dict.fromkeys(found)]
    whole = [
        each for at, each in enumerate(found) if sum(each in other for other in found[max(0, at - 3) : at + 4]) == 1
    ]
    return [Piece(each, each) for each in whole if classify(each, nlp)["fact"] > _CERTAIN]


def in_question(clause: Clause, message: str, nlp: LoadedModels) -> list[Piece]:
    """Returns a fact that a question states in passing ("as a diabetic, do I need ...?"), never what it asks."""
    words = clause.wording.split()
    spans = [span for span in _spans_in(clause.wording, message, nlp) or () if span.chance > 0.5]
    if not spans or max(span.chance for span in spans) < _MARKED_IN_A_QUESTION:
        return []
    start, end = spans[0].start, spans[0].end
    for span in spans[1:]:
        end = span.end if _LINKING.issuperset(parse(" ".join(words[end : span.start])).words) else end
    openings = [at for at in range(max(0, start - 3), start + 1) if parse(words[at]).has_any(_OPENING)]
    is_cut_off = openings and parse(" ".join(words[start:end])).verb_at in (None, 0)
    start = openings[-1] if is_cut_off and "," not in " ".join(words[openings[-1] : start]) else start
    text, before, after = (" ".join(each) for each in (words[start:end], words[:start], words[end:]))
    # If the model is sure, the "if" of "can I eat grapefruit if I'm on warfarin?" introduces a fact.
    lead = parse(before.removesuffix(" if") if spans[0].chance > _MARKED else before)
    is_what_it_asks = len(lead.words) < 3 and len(after.split()) < 4
    is_what_it_asks |= bool(lexicon.AUXILIARIES & {*lead.words[-2:]} or lexicon.QUESTION_WORDS & {*lead.words[-1:]})
    said = parse(text)
    names_someone = said.opens_with(lexicon.POSSESSIVES) and said.verb_at is None and said.tokens[-1].is_name
    is_what_it_asks &= not (names_someone and spans[0].chance > _CERTAIN and after)
    if is_what_it_asks or _changes_meaning(lead) or not _says_something(said):
        return []
    text = text.strip(" ,;:?¿")
    return [Piece(text, text)]


def _spans_in(wording: str, message: str, nlp: LoadedModels) -> list[Span] | None:
    """Returns the marked spans of one clause, read with its context. None if the clause is too long for the model."""
    if len(words := wording.split()) > MOST_WORDS:
        return None
    before, _, after = message.partition(wording) if wording in message else ("", "", "")
    if len(message.split()) > MOST_WORDS:
        before, after = " ".join(before[-200:].split()[-10:]), " ".join(after[:200].split()[:10])
    lead, punctuation = before.split(), re.match(r"\S*", after)
    tail = after[punctuation.end() :] if punctuation else ""
    read = " ".join([*lead, wording + (punctuation[0] if punctuation else ""), *tail.split()])
    marks = nlp.tagger.tag(read).marks["facts"][len(lead) : len(lead) + len(words)]
    bounds: list[list[int]] = []
    for at, (outside, opens, continues) in enumerate(marks):
        if outside >= 0.5:
            continue
        is_negated_too = bounds and not NOR.isdisjoint(each.lower() for each in words[bounds[-1][1] - 1 : at + 1])
        if not bounds or ((bounds[-1][1] < at or opens > 2 * continues) and not is_negated_too):
            bounds.append([at, at + 1])
        else:
            bounds[-1][1] = at + 1
    return [
        Span(start, end, " ".join(words[start:end]).strip(" ,;:?¿"), 1 - float(marks[start:marked, 0].mean()))
        for (start, marked), (limit, _) in pairwise([*bounds, [len(words), 0]])
        for end in [_end_of_phrase(words, marked, limit)]
    ]


def _end_of_phrase(words: Sequence[str], end: int, limit: int) -> int:
    """Moves the end of a span on, if it stops after an article or a preposition, or in the middle of a name."""
    while end < limit and words[end - 1][-1].isalpha():
        is_in_a_name = words[end - 1].istitle() and words[end].istitle() and len(words[end]) > 1
        if not (is_in_a_name or fold(words[end - 1]) in _BEFORE_A_NOUN):
            break
        end += 1
    return end


def _stand_alone(spans: Sequence[Span], words: Sequence[str], clause: Clause, nlp: LoadedModels) -> bool:
    """Whether each span keeps its meaning without the words around it."""
    is_about_another = not clause.wording.endswith(clause.text)  # its subject was put back
    previous = 0
    for span in spans:
        between, own = parse(" ".join(words[previous : span.start])), parse(span.text)
        is_about_another |= bool(between.kin)
        has_subject = bool(own.kin or own.opens_with(_OPENING) or (own.subject and own.verb_at))
        has_subject = has_subject or (
            len(own.content) > 1 and any(parse(e).content for e in read(span.text, nlp).subjects)
        )
        is_a_heading = words[span.end - 1].endswith(":")
        if _changes_meaning(between) or is_a_heading or not own.content or (is_about_another and not has_subject):
            return False
        is_a_piece = all(token.is_value for token in own.content) or own.words[-1] in ("and", "y")
        is_a_piece |= bool(NUMBERED.fullmatch(span.text)) and words[span.end - 1].isdigit() and span.end < len(words)
        is_a_condition = not lexicon.SUBORDINATORS.isdisjoint(own.words[:2]) and "," not in span.text
        if is_a_piece or is_a_condition or (previous and own.words[0] in lexicon.INDEFINITES):
            return False
        if own.opens_with(lexicon.PRONOUNS) or (previous and parse(without_lead_in(f"{between.text} .")).content):
            return False
        is_about_another, previous = is_about_another or bool(own.kin or own.subject), span.end
    return True


def _changes_meaning(lead: Statement) -> bool:
    """Whether the words just before a span negate it, make it uncertain or put it in the past."""
    near = parse(" ".join(lead.plain.rpartition(",")[2].split()[-_REACH:]))
    return near.is_negated or bool(UNSURE.search(near.plain) or FORMER.search(near.plain))


def _says_something(statement: Statement) -> bool:
    return len(statement.content) >= (1 if statement.opens_with(_OPENING) and statement.verb_at is not None else 2)


def _is_filler(before: str, after: str, nlp: LoadedModels) -> bool:
    """Whether the words around a fact can be dropped. Those after it may limit it, so they must clearly start anew."""
    ends_there = not parse(after).content or without_lead_in(f"{after} .") != f"{after} ."
    if not ends_there or _CONTINUES.match(after) or any(token.is_value for token in parse(f"{before} {after}").tokens):
        return False
    is_a_heading = before.endswith(":") and not any(token.is_capitalised for token in parse(before).tokens[1:])
    before = "" if is_a_heading and len(before.split()) > 1 else before
    return all(len(each.split()) < 2 or classify(each, nlp)["fact"] < 0.1 for each in (before, after))
