"""Takes a forgotten fact out of the messages that said it or repeated it."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from gateway.language.clauses import split
from gateway.language.secrets import FORGOTTEN
from gateway.language.statement import parse
from gateway.message import Message
from gateway.state.record import Record
from layers.contract import LayerError
from layers.fact import Fact
from layers.words import content_words, query_words, stem_keys, text_keys, words


def scrubbed_messages(record: Record, facts: Sequence[Fact]) -> list[Message]:
    """New versions of the messages that must change."""
    ids = {fact.id for fact in facts}
    wordings = {wording for fact in facts for wording in (fact.text, *(each.wording for each in fact.sources))}
    sources = {each.message_id for fact in facts for each in fact.sources}
    found: dict[str, Message] = {}
    spared: set[str] = set()
    with suppress(LayerError):  # the ledger has them erased once the database is back
        groups = [record.archive.get([*sources]), *map(record.archive.mentioning, ids)]
        groups += [record.archive.containing(query_words(wording)) for wording in wordings]
        found = {message.id: message for group in groups for message in group}
        others = [fact for fact in record.sqlite.said_in([*found]) if fact.id not in ids]
        spared = {source.wording for fact in others for source in fact.sources}
    changed = []
    for message in (found | record.journal.messages()).values():
        details = message.details
        if ids & {*details.saved, *details.replaced, *details.mentioned, *details.to_forget}:
            text = FORGOTTEN
        else:
            text = scrub(message.text, wordings, spared, is_source=message.id in sources)
        subject = scrub(message.subject, wordings, spared, is_source=False)
        if (text, subject) != (message.text, message.subject):
            changed.append(replace(message, text=text, subject=subject))
    return changed


def scrub(text: str, wordings: Collection[str], spared: Collection[str], *, is_source: bool) -> str:
    """`spared` are the words that other facts came from, which stay."""
    for wording in sorted(wordings, key=len, reverse=True) if is_source else ():
        if not any(wording in other for other in spared):
            text = _blank(text, wording)
    for clause in split(text):
        if not any(other in clause.wording for other in spared) and _repeats(clause.wording, wordings):
            text = _blank(text, clause.wording)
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
        elif all(stem_keys(word) & keys for word in needed) and parse(clause).kin == parse(wording).kin:
            return True
    return False
