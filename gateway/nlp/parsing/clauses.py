"""Splits a message into sentences, and each at its commas and conjunctions wherever both halves keep their meaning."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from gateway.nlp import lexicon, locales
from gateway.nlp.parsing.pronouns import resolved
from gateway.nlp.parsing.statement import Statement, parse
from layers.fact import LONGEST_FACT

_SENTENCE_END = re.compile(r"(?<=[.!?…])\s|(?<=[。！？])|[;\n]| (?=¿)")
ABBREVIATION = re.compile(
    rf"(?:\b{locales.phrases('clauses.abbreviations')}|(?<![\w'’])(?-i:[A-Z]))\.$",
    re.IGNORECASE,
)
_LIST_MARK = re.compile(r"^(?:[-*•]|\d{1,2}[.)]) +")
LONGEST_SENTENCE = 2000
HEADING_ENDS = (":", " is", " are", " es")  # of a line whose values follow below it
_MOST_WORDS_OF_AN_ITEM = 6
MOST_SEPARATORS = 30

_CONJUNCTION = locales.phrases("clauses.conjunctions")
_SEPARATOR = re.compile(rf"((?<! ),? +(?:[+&]|{_CONJUNCTION}) +|, +|(?<! ) +[-–—] +)", re.IGNORECASE)
_COORDINATOR = re.compile(r"\W*(?:and|y|plus|[+&])?\W*", re.IGNORECASE)
_REASON = re.compile(r"cause|porque|since|ya que", re.IGNORECASE)  # "... because I'm allergic" says little alone
_LEAD_IN = re.compile(
    rf"^(?:{locales.phrases('clauses.lead_in')}\b[\s,:!.]+)+",
    re.IGNORECASE,
)
_BEFORE_VERB = locales.words("clauses.before_verb")
_GOVERNING = locales.words("clauses.governing_verbs")
_ADVERBS = locales.words("clauses.adverbs")
_RESTRICTING = locales.words("clauses.restricting")
_ASKING = lexicon.QUESTION_WORDS | lexicon.AUXILIARIES | locales.words("clauses.question_openers")


@dataclass(frozen=True)
class Clause:
    """One clause of a message, with what its position says about it."""

    wording: str  # exactly as in the message
    text: str  # rewritten to stand alone, with the words that it shared with the previous clause
    has_question_mark: bool = False
    opens_sentence: bool = False
    is_listed: bool = False  # in an item of a list: after a dash, or one of the short lines or parts under a heading

    @property
    def statement(self) -> Statement:
        """The parsed text, up to the length of the longest fact."""
        return parse(self.text[:LONGEST_FACT])


class Piece(NamedTuple):
    """A part of a message as it was typed (`wording`), and rewritten to stand alone (`text`)."""

    wording: str
    text: str


def split(message: str, most: int | None = None, after: str = "") -> list[Clause]:
    """Returns the clauses of the first `most` sentences. `after` is earlier text that a pronoun may refer to."""
    clauses: list[Clause] = []
    end, is_under_a_heading = 0, False
    for line in islice(sentences(message), most):
        sentence, start = _LIST_MARK.sub("", line), message.index(line, end)
        is_short = len(line.split()) <= _MOST_WORDS_OF_AN_ITEM and not line.endswith((".", "!", "?", ":"))
        gap, end = message[end:start].strip(" "), start + len(line)
        is_next = gap in ("\n", ";") or (gap == "\n\n" and bool(clauses) and clauses[-1].text.endswith(HEADING_ENDS))
        is_listed = sentence != line or (is_under_a_heading and is_short and is_next)
        is_under_a_heading = (
            is_listed or line.endswith(HEADING_ENDS) or (": " in line and message[end : end + 1] == ";")
        )
        pieces = _split_sentence(sentence) if len(sentence) <= LONGEST_SENTENCE else [Piece(sentence, sentence)]
        is_marked = sentence.startswith("¿") or bool(re.search(r"[?？]\W*$", sentence[-20:]))
        for piece in pieces:
            is_first = piece is pieces[0]
            is_asked = is_marked and (
                piece is pieces[-1] or piece.text.startswith("¿") or parse(piece.text).opens_with(_ASKING)
            )
            text = resolved(piece.text, (clauses[-1].text if clauses else after)[:LONGEST_SENTENCE])
            clauses.append(Clause(piece.wording, text, is_asked, is_first, is_listed))
    return clauses


def sentences(message: str) -> Iterator[str]:
    """Yields the sentences and lines. The full stop of an abbreviation or a list number ends none."""
    start = 0
    for end in _SENTENCE_END.finditer(message):
        before = message[max(start, end.start() - 12) : end.start()]
        is_list_number = end.start() - start < 5 and _LIST_MARK.fullmatch(f"{before.strip()} ")
        if "\n" in end[0] or not (is_list_number or ABBREVIATION.search(before)):
            if sentence := message[start : end.start()].strip():
                yield sentence
            start = end.end()
    if sentence := message[start:].strip():
        yield sentence


def without_lead_in(text: str) -> str:
    """Removes opening filler such as "oh" or "by the way"."""
    return _LEAD_IN.sub("", text) or text


def _split_sentence(sentence: str) -> list[Piece]:
    """Splits a sentence into clauses, copying a shared subject or verb into each."""
    first, *rest = _SEPARATOR.split(sentence)
    clauses = [Piece(first, without_lead_in(first))]
    is_question = sentence.rstrip().endswith("?")
    for number, (separator, piece) in enumerate(zip(rest[::2], rest[1::2], strict=True)):
        last = clauses[-1]
        if number >= MOST_SEPARATORS:
            clauses[-1] = Piece(last.wording + separator + piece, last.text + separator + piece)
        elif text := _as_own_clause(parse(last.text), separator, without_lead_in(piece), is_question=is_question):
            clauses.append(Piece(piece, text))
        else:
            clauses[-1] = Piece(last.wording + separator + piece, without_lead_in(last.text + separator + piece))
    return clauses


def _as_own_clause(left: Statement, separator: str, piece: str, *, is_question: bool) -> str | None:
    """Returns the piece as a clause of its own, or None if it only continues the clause on its left."""
    right = parse(piece)
    if not (left.tokens and right.tokens) or right.words[0] in lexicon.SUBORDINATORS - lexicon.QUESTION_WORDS:
        return None
    if is_question and right.opens_with(_ASKING):
        return piece
    if _qualifies(left, separator, right):
        return None
    if left.words[0] in lexicon.SUBORDINATORS and lexicon.AUXILIARIES.isdisjoint(left.words[1:2]):
        return None  # "if I moved to Oslo, I would cycle" is one thought
    if _verb_first(right) and _shares_an_auxiliary(left, right):
        return None
    if not _COORDINATOR.fullmatch(separator):
        if _REASON.search(separator) and len(right.content) <= 1:
            return None
        return _with_subject(left, right) if _verb_first(right) else piece if _has_own_subject(right) else None
    if left.verb_at is None and not _has_clitic_verb(left):
        if len(left.content) > 1 and left.tokens[-1].is_value:  # "gate code 5127, mailbox 38"
            starts_anew = right.tokens[0].kind == "word" or _has_own_subject(right)
            return piece if starts_anew and len(right.content) > 1 else None
        if _may_be_a_subject(left, separator, right):
            return None
    if _verb_first(right) or _is_participle(right):
        has_object = right.content and right.content[-1] is not right.tokens[right.verb_at or 0]
        is_whole = has_object and right.words[0] != "have"  # "..., have done for years" only adds to the left
        return _with_subject(left, right) if is_whole else None
    return _fill_gap(left, right) or (piece if _has_own_subject(right) else None)


def _qualifies(left: Statement, separator: str, right: Statement) -> bool:
    """Whether `right` limits or completes `left`, as in "I can eat eggs, but only if they are baked"."""
    is_an_echo = right.words[-1] in ("too", "either", "tambien", "tampoco") and len(right.content) <= 2
    is_a_naming = right.words[:2] in (("se", "llama"), ("is", "called"))
    names_the_object = is_a_naming and not lexicon.INDEFINITES.isdisjoint(left.words[1:])
    if is_an_echo or names_the_object or right.words[0] in _RESTRICTING:
        return True
    return bool(re.search(r"but|pero", separator, re.IGNORECASE)) and _verb_first(right) and not left.is_negated


def _shares_an_auxiliary(left: Statement, right: Statement) -> bool:
    """Whether the second verb depends on the first, as in "I want to retire and live in Paris"."""
    is_bare = right.verb_at == 0 and right.words[0] in lexicon.BARE_VERBS
    has_infinitive = any(first == "to" and second in lexicon.BARE_VERBS for first, second in pairwise(left.words))
    return is_bare and (has_infinitive or left.has_any(_GOVERNING))


def _may_be_a_subject(left: Statement, separator: str, right: Statement) -> bool:
    """Whether `left` may be part of the subject: "my wife and I have a dog", "my oldest, Tamsin, is 12"."""
    is_appositive = separator.strip() == ","
    return left.words[0] in lexicon.DETERMINERS or (
        len(left.content) <= 3 and (not is_appositive or _verb_first(right))
    )


def _is_participle(clause: Statement) -> bool:
    """Whether the clause omits its subject and "is", as in "based in Devon"."""
    word = clause.words[0]
    return len(clause.words) > 2 and word.endswith("ed") and clause.words[1] in lexicon.PREPOSITIONS | {"through"}


def _has_clitic_verb(clause: Statement) -> bool:
    return any(token.has_apostrophe_s for token in clause.tokens[:-1]) and clause.verb_at is None


def _verb_first(clause: Statement) -> bool:
    at = clause.verb_at
    return at is not None and _BEFORE_VERB.issuperset(clause.words[:at]) and clause.words[at] not in ("im", "ive", ":")


def _has_own_subject(clause: Statement) -> bool:
    if clause.words[0] in lexicon.SELF | lexicon.PRONOUNS:
        return len(clause.tokens) > 1
    if clause.words[0] in lexicon.PREPOSITIONS | lexicon.QUESTION_WORDS | {"that"}:
        return False
    at = clause.verb_at
    if at is None:
        return _has_clitic_verb(clause) and len(clause.tokens) > 2
    is_relative = not {"that", "which", "who", "que", "q", "i"}.isdisjoint(clause.words[:at])
    return at <= 6 and not is_relative and at < len(clause.tokens) - 1


def _with_subject(left: Statement, right: Statement) -> str:
    """Returns `right` with the subject of `left`, if they share it: "Ana is 7 and goes to Elm School"."""
    verb = right.words[right.verb_at or 0]
    if left.words[left.verb_at or 0] == ":" and not lexicon.SELF.isdisjoint(left.words[: left.verb_at]):
        return right.text  # "about me: ..."
    if left.verb_at is None:
        owner = next((index for index, token in enumerate(left.tokens) if token.has_apostrophe_s), None)
        return right.text if owner is None else f"{_before(left, owner + 1)} {right.text}"
    if _is_participle(right) and left.words[left.verb_at] in lexicon.COPULAS:
        return f"{_before(left, left.verb_at + 1)} {right.text}"
    if left.words[0] in ("i", "im", "ive", "we") and right.language == "en":
        return f"{'we' if left.words[0] == 'we' else 'I'} {right.text}"
    endings = ("a", "e", "n", "es", "ta") if right.language == "es" else ("s", "ed", "nt", "can")
    is_third_person = verb.endswith(endings) and right.words[0] not in ("me", "nos") and not verb.endswith("mos")
    # The subject alone: a "no" or "never" before the first verb belongs to that verb.
    end = left.verb_at
    while end and (left.words[end - 1] in _BEFORE_VERB | lexicon.NEGATIONS or left.words[end - 1] in _ADVERBS):
        end -= 1
    return f"{_before(left, end)} {right.text}" if end and is_third_person else right.text


def _fill_gap(left: Statement, right: Statement) -> str | None:
    """Returns `right` with the words that it omits copied from `left`, or None if the two are not parallel."""
    at = left.verb_at
    if at is None or len(right.content) < 2 or left.is_negated:
        return None
    if right.words[0] in lexicon.INDEFINITES:  # "we have a dog called Moose and a cat called Olive"
        article = next((i for i, word in enumerate(left.words) if i > at and word in lexicon.INDEFINITES), None)
        is_bare = right.verb_at is None or right.words[right.verb_at] in ("called", "llama")
        return f"{_before(left, at + 1)} {right.text}" if article == at + 1 and is_bare else None
    if right.verb_at is None and len(right.tokens) > 2 and {left.words[0], right.words[0]} <= lexicon.DETERMINERS:
        # "mi padre vive en Cuenca y mi madre en Alicante"
        value, before = right.tokens[2], left.tokens[min(at + 1, len(left.tokens) - 1)]
        same_shape = value.word == before.word or (value.is_value and before.is_value)
        if same_shape or (value.is_capitalised and left.tokens[-1].is_capitalised):
            head = _before(right, 2)
            verb = left.text[len(_before(left, at)) : len(_before(left, at + 1))].strip()
            verb = f"se {verb}" if left.words[at - 1] == "se" else verb
            return f"{head} {verb} {right.text[len(head) :].strip()}"
    return None


def _before(statement: Statement, index: int) -> str:
    """Returns the text before the token at `index`."""
    end = 0
    for token in statement.tokens[:index]:
        end = statement.text.index(token.typed, end) + len(token.typed)
    return statement.text[:end]
