"""Takes a forgotten fact out of the messages and reminders that said it or repeated it."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from gateway.language import lexicon
from gateway.language.clauses import split
from gateway.language.secrets import FORGOTTEN, secret_words
from gateway.language.statement import Statement, parse
from gateway.message import Message
from gateway.state.ledger import wordings_of
from gateway.state.record import Record
from layers.contract import LayerError
from layers.fact import Fact
from layers.words import content_words, query_words, stem_keys, text_keys, words


def scrubbed_messages(record: Record, facts: Sequence[Fact]) -> list[Message]:
    """New versions of the messages that must change."""
    ids, spaces = {fact.id for fact in facts}, {None, *(fact.space for fact in facts)}
    wordings, telling = wordings_of(facts), _telling(facts)
    sources = {each.message_id for fact in facts for each in fact.sources}
    found: dict[str, Message] = {}
    spared: set[str] = set()
    with suppress(LayerError):  # the ledger has them erased once the database is back
        groups = [record.archive.get([*sources]), *map(record.archive.mentioning, ids)]
        groups += [record.archive.containing(query_words(wording)) for wording in telling]
        found = {message.id: message for group in groups for message in group}
        others = [fact for fact in record.sqlite.said_in([*found]) if fact.id not in ids]
        spared = {source.wording for fact in others for source in fact.sources}
    changed = []
    for message in (found | record.journal.messages()).values():
        details, is_source = message.details, message.id in sources
        is_about_it = ids & details.fact_ids
        if is_about_it or is_source or message.space in spaces:
            unwanted = wordings | telling if is_source else telling
            text = FORGOTTEN if is_about_it else scrub(message.text, unwanted, spared, is_source=is_source)
            subject = scrub(message.subject, unwanted, spared, is_source=False)
            if (text, subject) != (message.text, message.subject):
                changed.append(replace(message, text=text, subject=subject))
    return changed


def reminders_repeating(record: Record, facts: Sequence[Fact]) -> list[str]:
    spaces, telling = {fact.space for fact in facts}, _telling(facts)
    with suppress(LayerError):
        return [
            each.id for each in record.reminders.everything() if each.space in spaces and _repeats(each.text, telling)
        ]
    return []


def _telling(facts: Sequence[Fact]) -> set[str]:
    """A vaguer wording ("I'm allergic") is scrubbed only where it was said about this fact."""
    telling = {each for each in wordings_of(facts) if len(content_words(each)) > 1} | {fact.text for fact in facts}
    # A code gives the fact away whatever words stand around it.
    return telling | {word for fact in facts if fact.private for word in secret_words(fact.text) if _is_code(word)}


def scrub(text: str, wordings: Collection[str], spared: Collection[str], *, is_source: bool) -> str:
    """`spared` are the words that other facts came from, which stay."""
    for wording in sorted(wordings, key=len, reverse=True) if is_source else ():
        if not any(wording in other for other in spared):
            text = _blank(text, wording)
    for clause in dict.fromkeys(each.wording for each in split(text)):
        if not any(other in clause for other in spared) and _repeats(clause, wordings):
            text = _blank(text, clause)
    return text


def _blank(text: str, wording: str) -> str:
    edge = "[A-Za-z0-9]"
    words_only = wording.rstrip(".!?") or wording  # the full stop stays, to keep the next sentence apart
    return re.sub(f"(?<!{edge}){re.escape(words_only)}(?!{edge})", FORGOTTEN, text)


def _repeats(clause: str, wordings: Iterable[str]) -> bool:
    """Whether it has all the words of the fact, about the same people. One word alone proves too little."""
    keys = text_keys(clause)
    for wording in wordings:
        needed = content_words(wording)
        if len(needed) < 2:
            if f" {' '.join(words(wording))} " in f" {' '.join(words(clause))} " and words(wording):
                return True
        elif all(stem_keys(word) & keys for word in needed) and _same_people(parse(clause), parse(wording)):
            return True
    return False


def _same_people(clause: Statement, wording: Statement) -> bool:
    """A question about where Marta lives does not repeat where the owner does."""
    names = [token for token in clause.tokens[1:] if token.is_capitalised and token.kind == "word"]
    is_about_another = lexicon.SELF.isdisjoint(clause.words) and not all(map(wording.has, names))
    return clause.kin == wording.kin and not (is_about_another and not wording.subject)


def _is_code(word: str) -> bool:
    return len(word) >= 4 and not word.isalpha()
