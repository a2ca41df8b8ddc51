"""Decides whether a clause states facts, asks a question, asks for something that cannot be done, or is chatter."""

import re
from typing import Literal

from gateway.base.inputs import LIMITS
from gateway.base.redaction import FORGOTTEN, REDACTED
from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.classifier import classify
from gateway.nlp.messages.spans import in_long_clause, in_question, in_statement
from gateway.nlp.parsing.clauses import Clause, Piece
from gateway.nlp.parsing.statement import Statement
from gateway.nlp.reading import read
from gateway.nlp.secrets.classifier import is_secret
from gateway.nlp.secrets.rules import is_sensitive, secret_words

Label = Literal["fact", "question", "unsupported", "chatter"]

_FACT_BY_WORDS = 0.5
# A question taken for chatter goes unanswered, which is worse than the reverse.
_QUESTION, _QUESTION_AFTER_WHAT = 0.35, 0.05
_UNSUPPORTED, _UNSUPPORTED_ASIDE, _MAY_ASK_MEMORY = 0.5, 0.9, 0.1

_STATING = ("done", "fact", "correct")
_HYPOTHETICAL = re.compile(rf"{locales.phrases('cues.hypothetical')}\b")
_HTML_TAG = re.compile(r"</?[a-z]+(?: [^<>]{0,500}=[^<>]{0,500})?/?>")
_REPLY_OPENING = re.compile(r"(?:no|nope|sorry|oops|perd[oó]n|s[ií]),", re.IGNORECASE)
_IT_IS = re.compile(r"(?:it|its|es) ")
_ASKS = re.compile(
    r"(?:(?:am|is|are|was|do|does|did|can|could|should|will|would|have|has) (?:i|we|you|u|my|our)|(?:tell|show|help) me"
    # A subject follows the verb in "is mateo allergic", but not in "is allergic to kiwi" or "is very shy".
    r"|(?:is|are|does)(?:nt)? (?!(?:an?|not?|in|on|at|very|also|now|still|really|\w+ing) )[a-z]+ "
    r"(?!(?:to|of|on|in|at|with|and)\b)[a-z]+"
    rf"|(?:can|could|did|should) (?!(?:not|only|also|now|still) )[a-z]+ (?:{'|'.join(sorted(lexicon.BARE_VERBS))})"
    r"|as an? (?:\w+ ){1,5}(?:, )?(?:am|do|can|should|will) i)\b"
)


def label_clause(clause: Clause, message: str, nlp: LoadedModels, *, must_save: bool) -> tuple[Label, list[Piece]]:
    """Returns the clause's label and the facts in it. A question may state one in passing."""
    statement, whole = clause.statement, [Piece(clause.wording, clause.text)]
    if not any(character.isalpha() for character in _HTML_TAG.sub("", clause.text)) or is_blanked(clause):
        return "chatter", []
    if len(clause.text) > LIMITS["fact"]:
        found = in_long_clause(clause, nlp) if nlp.available else []
        return "question" if clause.has_question_mark else "chatter", found
    if must_save and not clause.has_question_mark:
        return "fact", whole
    is_a_fragment = _REPLY_OPENING.match(clause.text) and statement.verb_at is None and len(statement.content) <= 2
    is_a_bare_value = _IT_IS.match(statement.plain) and all(token.kind == "number" for token in statement.content)
    if _HYPOTHETICAL.match(statement.plain) or is_a_fragment or is_a_bare_value:
        return "chatter", []
    chances = classify(clause.text, nlp)
    if not nlp.available:
        gives_code = is_sensitive(clause.text) and secret_words(clause.text) and not _may_ask(statement)
        found = whole if is_asserted(clause) and (gives_code or chances["fact"] > _FACT_BY_WORDS) else []
    elif _is_unsupported(clause, message, nlp):
        return "unsupported", in_question(clause, message, nlp)
    elif _is_a_question(clause, nlp):
        return "question", in_question(clause, message, nlp)
    else:
        found = in_statement(clause, message, nlp) or (whole if _gives_a_secret(statement, nlp) else [])
    if found:
        return "fact", found
    may_ask = _chance_of_a_question(clause.text, nlp) > max(chances["chatter"], _QUESTION_AFTER_WHAT)
    return "question" if may_ask or not is_asserted(clause) else "chatter", []


def is_asserted(clause: Clause) -> bool:
    """Whether the clause is a statement, not a question or a hypothetical."""
    plain = clause.statement.plain
    return not (clause.has_question_mark or _ASKS.match(plain) or _HYPOTHETICAL.match(plain))


def is_blanked(clause: Clause) -> bool:
    """Whether something in the clause was redacted or forgotten."""
    return REDACTED in clause.text or FORGOTTEN in clause.text


def _is_unsupported(clause: Clause, message: str, nlp: LoadedModels) -> bool:
    """Memory is still searched for anything that may be a question about the owner's life."""
    intents, chances = nlp.tagger.tag(clause.text[:400]).labels["intent"], classify(clause.text, nlp)
    if clause.statement.has_any(lexicon.POSSESSIVES) and read(clause.text[:400], nlp).form in ("until", "since"):
        return False
    is_an_aside = len(message.split()) > len(clause.wording.split()) + 2 and chances["question"] < 0.5
    bar = _UNSUPPORTED_ASIDE if is_an_aside else _UNSUPPORTED
    return intents["unsupported"] > bar and intents["question"] < _MAY_ASK_MEMORY and chances["fact"] < 0.5


def _is_a_question(clause: Clause, nlp: LoadedModels) -> bool:
    """A clause that was given its subject back must also sound like a question as it was typed."""
    bar = _QUESTION_AFTER_WHAT if clause.statement.opens_with(lexicon.QUESTION_WORDS) else _QUESTION
    wordings = [clause.text] if clause.wording.endswith(clause.text) else [clause.text, clause.wording]
    return not is_asserted(clause) or all(_chance_of_a_question(each, nlp) > bar for each in wordings)


def _chance_of_a_question(text: str, nlp: LoadedModels) -> float:
    """A report such as "already ordered the boxes" is no question, although it is no fact or chatter either."""
    intents = nlp.tagger.tag(text[:400]).labels["intent"] if nlp.available else {}
    return min(classify(text, nlp)["question"], 1 - sum(intents.get(name, 0) for name in _STATING))


def _gives_a_secret(statement: Statement, nlp: LoadedModels) -> bool:
    """A secret is kept even if it does not sound like a fact, or is in a language that the tagger does not know."""
    has_room = len(statement.words) > 3 or any(token.is_value for token in statement.tokens)
    return has_room and not _may_ask(statement) and is_secret(statement.text, nlp)


def _may_ask(statement: Statement) -> bool:
    return not lexicon.QUESTION_WORDS.isdisjoint(statement.words[:4])
