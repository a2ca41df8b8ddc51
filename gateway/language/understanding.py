"""What the owner meant by a message: facts to keep, a question, a request, or small talk."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from gateway.inputs import LIMITS
from gateway.language import commands, lexicon
from gateway.language.attributes import tells_of_a_move
from gateway.language.classifier import classify
from gateway.language.clauses import Clause, sentences, split
from gateway.language.joints import without_lead_in
from gateway.language.pronouns import resolved_in_question
from gateway.language.secrets import FORGOTTEN, REDACTED, continues_a_secret, is_sensitive, secret_words
from gateway.language.statement import parse
from gateway.models.meaning import Meaning

CONTEXT_TAG = "recuerda-context"
MOST_CLAUSES, MOST_QUESTIONS = 60, 3
_FACT_CHANCE, _FACT_CHANCE_BY_WORDS = 0.45, 0.5

_NOT_THE_OWNERS = re.compile(
    rf"<{CONTEXT_TAG}>.*?(?:</{CONTEXT_TAG}>|\Z)|^```.*?(?:^```|\Z)|^[ \t]*>[^\n]*"
    r"|^[- ]*(?:begin )?(?:forwarded message|mensaje reenviado|original message|mensaje original)[-: ]*$.*",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_QUOTATION = re.compile(r'["“«][^"“”«»]{1,2000}["”»]')
_HYPOTHETICAL = re.compile(
    r"(?:what if|imagine|suppose|pretend|lets say|i wish|if i (?:were|was|had|could)|ojala|y si|imagina\w*|supon\w+"
    r"|si (?:\w+ ){0,2}\w+(?:ara|iera|uera)s?)\b"
)
_ASKS = re.compile(r"(?:am|is|are|was|do|does|did|can|could|should|will|would|have|has) (?:i|we|you|u|my|our)\b")


@dataclass(frozen=True)
class Draft:
    text: str
    wording: str  # as it stands in the message
    private: bool = False
    hints: Mapping[str, Literal["same", "replaces"]] = field(default_factory=dict)  # see gateway/reconciling.py


@dataclass
class Understanding:
    facts: list[Draft] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    forget: list[str] = field(default_factory=list)  # descriptions; an empty one for "forget that"
    undo: bool = False
    is_partial: bool = False  # too long to read to the end


def understand(message: str, meaning: Meaning | None, after: str = "") -> Understanding:
    """`after` is the fact said just before, which a pronoun may refer to."""
    understanding = Understanding()
    rest = _take_requests(own_words(message), understanding)
    clauses = split(rest, MOST_CLAUSES + 1, after)
    understanding.is_partial = len(clauses) > MOST_CLAUSES
    after_secret, situation = False, ""
    for clause, insisted in _with_their_introductions(clauses[:MOST_CLAUSES]):
        is_secret = after_secret and continues_a_secret(clause.text) and not clause.has_question_mark
        label = _label(clause, meaning, insisted=insisted or is_secret)
        after_secret = is_secret or is_sensitive(clause.text)
        if label == "fact":
            understanding.facts.append(Draft(clause.text, clause.wording, is_secret))
        elif label == "question" and len(understanding.questions) < MOST_QUESTIONS:
            # "The sink is leaking, who do I call?" cannot be answered from its second half.
            is_bare = len(parse(clause.text[: LIMITS["query"]]).content) <= 2
            question = f"{situation if is_bare else ''}{clause.text}"[-LIMITS["query"] :]
            topic = understanding.facts[-1].text if understanding.facts else after
            understanding.questions.append(resolved_in_question(question, topic))
        is_situation = label == "chatter" and len(clause.text.split()) in range(3, 12)
        situation = f"{clause.text.rstrip('.!')}, " if is_situation else ""
    return understanding


def own_words(message: str) -> str:
    """Without quoted lines, code blocks, forwarded text and recalled context."""
    return _NOT_THE_OWNERS.sub("", message).strip()


def is_asserted(clause: Clause) -> bool:
    """Not asked, supposed, or quoted from someone else."""
    plain = parse(clause.text[: LIMITS["fact"]]).plain
    is_quoted = _QUOTATION.sub(_unless_spoken, clause.wording) != clause.wording or clause.wording.count('"') == 1
    return not (clause.has_question_mark or _ASKS.match(plain) or _HYPOTHETICAL.match(plain) or is_quoted)


def _with_their_introductions(clauses: Sequence[Clause]) -> Iterator[tuple[Clause, bool]]:
    """Each clause, and whether it was introduced by "remember". A heading such as "Allergies:" joins its items."""
    insisted, heading, is_introduced = False, "", False
    for clause in clauses:
        if clause.opens_sentence and not (is_introduced or clause.is_listed):
            insisted, heading = False, ""
        if (text := commands.to_remember(clause.text)) is not None:
            insisted = not _asks_to_recall(text, has_question_mark=clause.has_question_mark)
            clause = replace(clause, text=text, has_question_mark=not insisted)
        is_introduced = clause.text.endswith(":") or not clause.text
        if is_introduced:
            heading = clause.text if len(clause.text) < 200 and text is None else ""
        elif heading and parse(clause.text[: LIMITS["fact"]]).verb_at is None:
            yield replace(clause, text=f"{heading} {clause.text}"), insisted
        else:
            yield clause, insisted


def _asks_to_recall(text: str, *, has_question_mark: bool) -> bool:
    """After "remember", a question word or a bare "my locker number?" asks for a fact instead of giving one."""
    rest = parse(text[: LIMITS["fact"]])
    states_nothing = rest.verb_at is None and not any(token.is_value for token in rest.tokens)
    names_a_thing = not (lexicon.POSSESSIVES | lexicon.ARTICLES).isdisjoint(rest.words[:1])
    is_bare = has_question_mark and names_a_thing and states_nothing
    return is_bare or text.partition(" ")[0].lower() in lexicon.QUESTION_WORDS


def _take_requests(text: str, understanding: Understanding) -> str:
    """Notes the sentences that ask to forget or undo, and returns the rest of the owner's own words."""
    opening = without_lead_in(text[: LIMITS["query"]])
    if not commands.to_remember(opening) and commands.to_forget(opening) is None:
        text = _QUOTATION.sub(_unless_spoken, text)
    for sentence in [*islice(sentences(text), MOST_CLAUSES)]:
        request = without_lead_in(sentence[: LIMITS["query"]])
        if commands.is_undo(request):
            understanding.undo = True
        elif (description := commands.to_forget(request)) is not None:
            understanding.forget.append(description)
        else:
            continue
        text = text.replace(sentence, "", 1)
    return text


def _unless_spoken(quotation: re.Match[str]) -> str:
    """A title in quotes is part of a fact. A sentence in quotes is someone else's."""
    words = parse(quotation[0]).words
    return "..." if len(words) > 3 and not (lexicon.SELF | lexicon.POSSESSIVES).isdisjoint(words) else quotation[0]


def _label(clause: Clause, meaning: Meaning | None, *, insisted: bool) -> str:
    statement = parse(clause.text[: LIMITS["fact"]])
    if not any(character.isalpha() for character in clause.text) or REDACTED in clause.text or FORGOTTEN in clause.text:
        return "chatter"
    if len(clause.text) > LIMITS["fact"] and not clause.has_question_mark:
        return "chatter"
    if insisted and not clause.has_question_mark:
        return "fact"
    if _HYPOTHETICAL.match(statement.plain):
        return "chatter"
    if clause.has_question_mark or _ASKS.match(statement.plain):
        return "question"
    chances = classify(clause.text, meaning)
    gives_code = is_sensitive(clause.text) and bool(secret_words(clause.text))
    is_plain = (gives_code or tells_of_a_move(statement)) and lexicon.QUESTION_WORDS.isdisjoint(statement.words[:4])
    if is_plain or chances["fact"] > (_FACT_CHANCE if meaning else _FACT_CHANCE_BY_WORDS):
        return "fact"
    return "question" if chances["question"] > chances["chatter"] else "chatter"
