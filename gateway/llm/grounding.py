"""Whether a fact that a language model proposes is what the owner said."""

from gateway.language import lexicon
from gateway.language.clauses import split
from gateway.language.sameness import roles_swapped
from gateway.language.secrets import FORGOTTEN, REDACTED
from gateway.language.statement import Statement, Token, parse
from gateway.language.understanding import is_asserted
from layers.fact import LONGEST_FACT

LEAD = 4  # words before a quote that can change what it means: "my sister", "never", "used to"
_REFERRING = lexicon.PRONOUNS | lexicon.wordset("his her their its him them su sus le el")
_HEDGES = lexicon.wordset("if wish maybe might would could should used thinking want hope si ojala quizas quiza antes")


def is_grounded(fact: str, quote: str, message: str, before: str) -> bool:
    """`before` is the exchange before the message, from which a pronoun or a short answer may take its subject."""
    if not quote or quote not in message or len(fact) > LONGEST_FACT or REDACTED in fact or FORGOTTEN in fact:
        return False
    clauses = [each for each in split(message) if each.wording in quote or quote.rstrip(".!") in each.wording]
    if not clauses or not all(map(is_asserted, clauses)):
        return False
    lead = clauses[0].wording.partition(quote)[0] if quote in clauses[0].wording else ""
    said, told = parse(f"{' '.join(lead.split()[-LEAD:])} {quote}"), parse(fact)
    if said.is_negated != told.is_negated or roles_swapped(said, told) or _HEDGES & {*said.words} - {*told.words}:
        return False
    subject = parse(clauses[0].text).subject
    if not all(map(told.has, [*filter(_matters, said.content), *(subject if len(subject) <= 2 else ())])):
        return False  # "my sister lives in Lyon" is not "I live in Lyon"
    borrowed = [token for token in told.content if not said.has(token)]
    return len(borrowed) < len(told.content) and all(_may_borrow(token, said, message, before) for token in borrowed)


def _matters(token: Token) -> bool:
    return token.is_value or token.kind in ("person", "contrast")


def _may_borrow(token: Token, said: Statement, message: str, before: str) -> bool:
    if token.word in lexicon.VERBS and not token.is_capitalised and parse(message[:LONGEST_FACT]).has(token):
        return True  # "my dad lives in Cuenca and my mum in Alicante"
    lacks_a_subject = not (said.subject or lexicon.SELF & {*said.words}) or bool(_REFERRING & {*said.words})
    context = parse(f"{before[-LONGEST_FACT:]} {message.partition(said.text.strip())[0][-LONGEST_FACT:]}")
    return lacks_a_subject and not token.is_value and context.has(token)
