"""Removes a forgotten fact from the messages and reminders that stated or repeated it."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from gateway.base.message import Message
from gateway.base.redaction import FORGOTTEN
from gateway.base.spaces import is_project
from gateway.nlp.parsing.clauses import split
from gateway.nlp.secrets.rules import secret_words
from gateway.nlp.secrets.scrubbing import blank_run, repeats, scrub, without_titles
from gateway.store.records import Records
from gateway.store.reminders import Reminder
from gateway.store.tombstones import Entry, wordings_of
from layers.contract import LayerError, Query
from layers.fact import DEFAULT_SPACE, Fact, iso
from layers.words import content_words, query_words, stem_keys, text_keys


def scrubbed_messages(store: Records, facts: Sequence[Fact]) -> list[Message]:
    """Returns scrubbed versions of the messages that reveal these facts."""
    ids, facts = {fact.id for fact in facts}, [fact for fact in facts if not store.tombstones.was_retracted(fact.id)]
    spaces = {fact.space for fact in facts}
    wordings, revealing = wordings_of(facts), _distinctive_wordings(facts)
    sources = {each.message_id for fact in facts for each in fact.sources}
    found: dict[str, Message] = {}
    spared: set[str] = set()
    with suppress(LayerError):  # the tombstones cause the erasure to be redone once the database is back
        groups = [store.archive.get([*sources]), *map(store.archive.mentioning, ids)]
        groups += [store.archive.containing(query_words(wording)) for wording in revealing]
        found = {message.id: message for group in groups for message in group}
        others = [fact for fact in store.facts.said_in([*found]) if fact.id not in ids]
        spared = {source.wording for fact in others for source in fact.sources}
    changed = []
    for message in (found | store.journal.messages()).values():
        details, is_source = message.details, message.id in sources
        is_about_it = ids & details.fact_ids
        if is_about_it or is_source or any(_may_repeat(message, space) for space in spaces):
            unwanted = wordings | revealing if is_source else revealing
            text = FORGOTTEN if is_about_it else scrub(message.text, unwanted, spared, is_source=is_source)
            subject = scrub(message.subject, unwanted, spared, is_source=False)
            if is_source and text != message.text and _shares_a_word(subject, wordings):
                subject = FORGOTTEN
            if (text, subject) != (message.text, message.subject):
                changed.append(replace(message, text=text, subject=subject))
    return [*changed, *replies_quoting(store, [each.id for each in changed if not each.id.endswith("#reply")])]


def _may_repeat(message: Message, space: str) -> bool:
    """Whether the message may repeat a fact of this space. Agents in any project are told personal preferences."""
    return message.space in (None, space) or (space == DEFAULT_SPACE and is_project(message.space))


def _shares_a_word(title: str, wordings: Iterable[str]) -> bool:
    """Whether a title shares a content word with the wordings. One is enough, as a title summarises its message."""
    return any(stem_keys(word) & text_keys(title) for wording in wordings for word in content_words(wording))


def replies_about(store: Records, facts: Sequence[Fact]) -> list[Message]:
    """Returns, blanked, the gateway's own replies that repeat these facts."""
    with suppress(LayerError):
        found = {each.id: each for fact in facts for each in store.archive.mentioning(fact.id)}
        return [replace(each, text=FORGOTTEN) for each in found.values() if each.speaker == "assistant"]
    return []


def replies_quoting(store: Records, message_ids: Sequence[str]) -> list[Message]:
    with suppress(LayerError):
        return [replace(each, text=FORGOTTEN) for each in store.archive.quoting(message_ids)]
    return []


def revealing_wordings(store: Records, facts: Sequence[Fact], scrubbed: Sequence[Message]) -> set[str]:
    """Returns the facts' wordings and the clauses found to repeat them, which later imports must scrub."""
    revealing = _distinctive_wordings(facts)
    before = filter(
        None, (store.message(each.id) for each in scrubbed if each.source_id or each.speaker != "assistant")
    )
    clauses = {each.wording for message in before for each in split(f"{message.subject}\n{message.text}")}
    return revealing | {clause for clause in clauses if repeats(clause, revealing)}


def forgotten_among(store: Records, facts: Iterable[Fact], known_then: Collection[str]) -> list[Fact]:
    """Returns those facts of a backup or export that have been forgotten.

    `known_then` holds the copy's own tombstones. They are ignored: a fact that the copy has despite one was said again.
    """

    def is_dead(fact: Fact) -> bool:
        at = store.tombstones.forgotten_at(fact.text, fact.space, besides=known_then)
        return fact.id in store.tombstones.forgotten_ids or bool(
            at and at >= fact.last_said and not store.fact(fact.id)
        )

    return [*filter(is_dead, facts)]


def is_forgotten(store: Records, reminder: Reminder) -> bool:
    """Whether a reminder from a backup or export has been forgotten, or repeats a forgotten fact."""
    said = Message(reminder.channel, reminder.text, reminder.id, space=reminder.space, source_id=reminder.id)
    return without_forgotten(store, said) != said


def without_forgotten(store: Records, message: Message) -> Message:
    """Scrubs a message from an import or a backup, using only the tombstones, since the facts' text is gone."""
    if any(
        key in store.tombstones.forgotten_ids
        for key in (message.id, *message.details.fact_ids, *message.details.quoted)
    ):
        return replace(message, text=FORGOTTEN, subject="")

    def applying(found: Iterable[tuple[list[str], Entry]]) -> list[list[str]]:
        here = (each for each in found if _may_repeat(message, each[1]["space"]))
        return [run for run, entry in here if not _was_said_again(store, message, run, entry)]

    said = f"{message.subject}\n{message.text}"
    runs, reworded = (
        applying(store.tombstones.forgotten_in(said)),
        applying(store.tombstones.reworded_in(said, message.at)),
    )
    if not (wordings := {" ".join(each) for each in (*runs, *reworded)}):
        return message
    text, subject = (scrub(each, wordings, (), is_source=False) for each in (message.text, message.subject))
    for run in runs:
        text, subject = blank_run(text, run), blank_run(subject, run)
    return replace(message, text=text, subject=subject)


def _was_said_again(store: Records, message: Message, run: Sequence[str], entry: Entry) -> bool:
    """Whether the words were said again later. An import's time is unreliable, so a current fact must also match."""
    if iso(message.at) <= entry["at"]:
        return False
    alike = store.facts.search(Query(" ".join(run), entry["space"])) if message.source_id else []
    return not message.source_id or any(store.tombstones.covers(entry, fact.text) for fact in alike)


def reminders_repeating(store: Records, facts: Sequence[Fact]) -> list[str]:
    facts = [fact for fact in facts if not store.tombstones.was_retracted(fact.id)]
    spaces, revealing = {fact.space for fact in facts}, _distinctive_wordings(facts)
    reminders = store.reminders.last_known() if facts else []
    return [each.id for each in reminders if each.space in spaces and repeats(each.text, revealing)]


def _distinctive_wordings(facts: Sequence[Fact]) -> set[str]:
    """Returns the wordings to scrub in any message. A vague one ("I'm allergic") is scrubbed only in its source."""
    revealing = {each for each in wordings_of(facts) if len(content_words(each)) > 1} | {fact.text for fact in facts}
    revealing |= {each for fact in facts if len(content_words(each := without_titles(fact.text))) > 1}
    # A code reveals the fact in any context.
    return revealing | {word for fact in facts if fact.private for word in secret_words(fact.text) if _is_code(word)}


def _is_code(word: str) -> bool:
    return len(word) >= 4 and not word.isalpha()
