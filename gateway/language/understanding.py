"""What the owner meant by a message: facts to keep, a question, a request, or small talk."""

import re
from dataclasses import dataclass, field

from gateway.inputs import LIMITS
from gateway.language import commands, lexicon
from gateway.language.classifier import classify
from gateway.language.clauses import Clause, split, without_lead_in
from gateway.language.secrets import FORGOTTEN, REDACTED, is_sensitive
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


@dataclass
class Understanding:
    facts: list[Clause] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    forget: str | None = None  # what to forget; empty for "forget that"
    undo: bool = False
    is_partial: bool = False  # too long to read to the end


def understand(message: str, meaning: Meaning | None) -> Understanding:
    own_words = _NOT_THE_OWNERS.sub("", message).strip()
    opening = without_lead_in(own_words[: LIMITS["query"]])
    if commands.is_undo(opening):
        return Understanding(undo=True)
    if (description := commands.to_forget(opening)) is not None:
        return Understanding(forget=description)
    if not commands.to_remember(opening):
        own_words = _QUOTATION.sub(_unless_spoken, own_words)
    clauses = split(own_words)
    understanding = Understanding(is_partial=len(clauses) > MOST_CLAUSES)
    insisted, situation = False, ""
    for clause in clauses[:MOST_CLAUSES]:
        if (text := commands.to_remember(clause.text)) is not None:
            insisted = text.partition(" ")[0].lower() not in lexicon.QUESTION_WORDS
            clause = Clause(clause.wording, text, has_question_mark=not insisted)
        label = _label(clause, meaning, insisted=insisted)
        insisted &= not clause.text.endswith((".", "!"))
        if label == "fact" and len(clause.text) <= LIMITS["fact"]:
            understanding.facts.append(clause)
        elif label == "question" and len(understanding.questions) < MOST_QUESTIONS:
            # "The sink is leaking, who do I call?" cannot be answered from its second half.
            is_bare = len(parse(clause.text[: LIMITS["query"]]).content) <= 2
            understanding.questions.append(f"{situation if is_bare else ''}{clause.text}"[-LIMITS["query"] :])
        is_situation = label == "chatter" and len(clause.text.split()) in range(3, 12)
        situation = f"{clause.text.rstrip('.!')}, " if is_situation else ""
    return understanding


def _unless_spoken(quotation: re.Match[str]) -> str:
    """A title in quotes is part of a fact. A sentence in quotes is someone else's."""
    words = parse(quotation[0]).words
    return "..." if len(words) > 3 and not (lexicon.SELF | lexicon.POSSESSIVES).isdisjoint(words) else quotation[0]


def _label(clause: Clause, meaning: Meaning | None, *, insisted: bool) -> str:
    statement = parse(clause.text[: LIMITS["fact"]])
    if not any(character.isalpha() for character in clause.text) or REDACTED in clause.text or FORGOTTEN in clause.text:
        return "chatter"
    if insisted:
        return "fact"
    if _HYPOTHETICAL.match(statement.plain):
        return "chatter"
    if clause.has_question_mark or _ASKS.match(statement.plain):
        return "question"
    chances = classify(clause.text, meaning)
    gives_code = is_sensitive(clause.text) and any(token.is_value for token in statement.tokens)
    if gives_code or chances["fact"] > (_FACT_CHANCE if meaning else _FACT_CHANCE_BY_WORDS):
        return "fact"
    return "question" if chances["question"] > chances["chatter"] else "chatter"
