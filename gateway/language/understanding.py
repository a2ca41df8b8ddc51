"""What the owner meant by a message: facts to keep, a question, a request, or small talk."""

import re
from dataclasses import dataclass, field

from gateway.inputs import LIMITS
from gateway.language import lexicon
from gateway.language.classifier import classify
from gateway.language.clauses import Clause, split, without_lead_in
from gateway.language.secrets import FORGOTTEN, REDACTED, is_sensitive
from gateway.language.statement import parse
from gateway.models.runtime import Meaning

CONTEXT_TAG = "recuerda-context"
MOST_CLAUSES = 200
_FACT_CHANCE, _FACT_CHANCE_BY_WORDS = 0.5, 0.6

_NOT_THE_OWNERS = re.compile(
    rf"<{CONTEXT_TAG}>.*?(?:</{CONTEXT_TAG}>|\Z)|^```.*?(?:^```|\Z)|^[ \t]*>[^\n]*"
    r"|^[- ]*(?:begin )?(?:forwarded message|mensaje reenviado|original message|mensaje original)[-: ]*$.*",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_POLITE = r"(?:(?:please|pls|plz|porfa|por[ ]favor|(?:can|could|would)[ ](?:you|u)|puedes|podr[ií]as)[ ,]+)*"
_REMEMBER = re.compile(
    rf"""^¿?{_POLITE}(?:reme?m?e?ber|rmbr|keep[ ]in[ ]mind|(?:make[ ]a[ ])?note(?=[ ]that|[ ]for|:)(?:[ ]for[ ]later)?|save[ ]this
    |(?:jot|write)[ ](?:this[ ])?down|for[ ]future[ ]reference|(?:don['’]?t|do[ ]not|never)[ ](?:let[ ]me[ ])?forget
    |recuerda|record[aá]r?|acu[eé]rdate(?:[ ]de)?|acordate|ap[uú]nta(?:te)?|anota|gu[aá]rda(?:me)?[ ]esto|ten[ ]en[ ]cuenta
    |no[ ](?:te[ ])?olvides(?:[ ]de)?|que[ ]no[ ]se[ ]te[ ]olvide)\b[ ,:]*(?:(?:that|this|que|q|esto)\b[ ,:]*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_FORGET = re.compile(
    rf"""^¿?{_POLITE}(?:forget|olv[ií]da(?:te|r)?|(?:delete|erase|borra|elimina)(?=[ ](?:my|mi|what|that|the[ ]fact|lo[ ]|que[ ])))
    \b[ ,:]*(?:(?:about|that|the[ ]fact[ ]that|what[ ]i[ ](?:said|told[ ]you)[ ]about|de[ ]que|de|que
    |lo[ ](?:que[ ]te[ ]dije[ ])?(?:del?|sobre))[ ]+)?(.*?)(?:,?[ ](?:please|pls|porfa|por[ ]favor))?[ .!?]*$""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_UNDO = re.compile(
    rf"{_POLITE}(?:undo|deshaz(?:lo)?|deshacer)(?: (?:that|it|this|eso|please|pls|porfa))*[ .!]*", re.IGNORECASE
)
_HYPOTHETICAL = re.compile(
    r"(?:what if|imagine|suppose|pretend|i wish|if i (?:were|was|had|could)|ojala|y si|imagina\w*)\b"
)
_ASKS = re.compile(r"(?:am|is|are|was|do|does|did|can|could|should|will|would|have|has) (?:i|we|you|u|my|our)\b")


@dataclass
class Understanding:
    facts: list[Clause] = field(default_factory=list)
    question: str = ""
    forget: str | None = None  # what to forget; empty for "forget that"
    undo: bool = False
    is_partial: bool = False  # too long to read to the end


def understand(message: str, meaning: Meaning | None) -> Understanding:
    own_words = _NOT_THE_OWNERS.sub("", message).strip()
    request = without_lead_in(own_words[: LIMITS["query"]])
    if _UNDO.fullmatch(request):
        return Understanding(undo=True)
    if forget := _FORGET.match(request):
        return Understanding(forget="" if forget[1].lower() in ("that", "this", "eso", "esto") else forget[1])
    clauses = split(own_words)
    understanding, questions = Understanding(is_partial=len(clauses) > MOST_CLAUSES), []
    insisted = False
    for clause in clauses[:MOST_CLAUSES]:
        if asked := _REMEMBER.match(clause.text):
            text = clause.text[asked.end() :].rstrip("? ")
            insisted = text.partition(" ")[0].lower() not in lexicon.QUESTION_WORDS
            clause = Clause(clause.wording, text, has_question_mark=not insisted)
        label = _label(clause, meaning, insisted=insisted)
        insisted &= not clause.text.endswith((".", "!"))
        if label == "fact" and len(clause.text) <= LIMITS["fact"]:
            understanding.facts.append(clause)
        elif label == "question":
            questions.append(clause.text)
    understanding.question = " ".join(questions)[: LIMITS["query"]]
    return understanding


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
