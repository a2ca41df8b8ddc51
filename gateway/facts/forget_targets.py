"""What can be forgotten: a fact, a part of one, a reminder, or a sentence of a message or of prose."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

from gateway.base.message import Message
from gateway.nlp.comparing.descriptions import indexes_of
from gateway.nlp.lexicon import COPULAS
from gateway.nlp.parsing.clauses import sentences
from gateway.nlp.parsing.parts import listings, without_named
from gateway.nlp.parsing.statement import parse
from gateway.nlp.secrets.rules import is_sensitive, names_a_secret
from gateway.store.reminders import Reminder
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, PROSE_PREFIX, Fact, Source, digest, now
from layers.words import STOP_WORDS, fold

REMINDER, MESSAGE = "reminder", "message"  # the `kind` of a Fact that represents a reminder or a sentence
EARLIER_VERSIONS = ("edited", "duplicate", "replaced")  # versions retired for these reasons are erased with a fact
MAX_MESSAGES_READ, LONGEST_SENTENCE = 200, 2000
_HIDDEN = "#hidden"


@dataclass(frozen=True)
class Target:
    """One thing to erase. A reminder or a sentence is wrapped as a Fact."""

    fact: Fact
    places: tuple[int, ...] = ()  # positions of the words that select a part of the fact; empty for all of it
    shown_as: str = ""  # text to display instead, if the real text may hold a secret that was just forgotten

    @property
    def key(self) -> str:
        """An identifier without any of the text, so it can be stored while the owner is asked to confirm."""
        key = f"{self.fact.id}#{','.join(map(str, self.places))}" if self.places else self.fact.id
        return f"{key}{_HIDDEN}" if self.shown_as else key

    @property
    def shown(self) -> Fact:
        return replace(self.fact, text=self.shown_as) if self.shown_as else self.gone

    @property
    def kept(self) -> str:
        """The text that remains once the selected part is removed. Empty if the whole fact is erased."""
        named = [token.typed for index, token in enumerate(parse(self.fact.text).tokens) if index in self.places]
        return without_named(self.fact.text, " ".join(named)) if named else ""

    @property
    def gone(self) -> Fact:
        """The fact, with its text reduced to the part that is erased."""
        if not (kept := parse(self.kept)).text:
            return self.fact
        parts = [
            (each, [item for item in each.items if not all(map(kept.has, parse(item).content))])
            for each in listings(self.fact.text)
        ]
        text = ". ".join(each.with_only(items) for each, items in parts if items)
        return replace(self.fact, text=text or self.fact.text)

    def takes(self, version: Fact) -> bool:
        """Whether another version of the fact is erased too. If only a part is erased, the version must contain it."""
        kept, said = parse(self.kept), parse(version.text)
        own = [token for token in parse(self.gone.text).content if not kept.has(token)]
        return not kept.text or any(indexes_of(token, said, loosely=True) for token in own)


def target_of(store: Store, key: str) -> Target | None:
    """Returns the target for a `Target.key`, or None if it no longer exists."""
    if key.endswith(_HIDDEN):
        target = target_of(store, key.replace(_HIDDEN, ""))
        return target and replace(target, shown_as="...")
    if key.startswith(PROSE_PREFIX):
        return next((each for each in _prose_in(store, None) if each.key == key), None)
    item_id, _, suffix = key.rpartition("#")
    places = tuple(int(each) for each in suffix.split(",") if each.isdecimal() and len(each) < 10)
    if fact := store.fact(key):
        return Target(fact)
    if places and (fact := store.fact(item_id)):
        return Target(fact, places)
    if places and key not in store.tombstones.forgotten_ids and (message := store.message(item_id)):
        return next((_of_sentence(message, *each) for each in _sentences_of(message) if each[0] == places[0]), None)
    return next((of_reminder(each) for each in reminders_in(store, None) if each.id == key), None)


def distinct(facts: Iterable[Fact]) -> list[Fact]:
    """Returns one fact for each id."""
    return [*{fact.id: fact for fact in facts}.values()]


def without_secret(fact: Fact) -> Fact:
    """Masks a private fact, leaving enough to identify it: "the garage code is ..."."""
    if not fact.private:
        return fact
    shown = ["..." if any(character.isdigit() for character in word) else word for word in _label(fact.text.split())]
    return replace(fact, text=" ".join(word for word, _ in groupby(shown)))


def _label(said: Sequence[str]) -> list[str]:
    """Returns the words on the side of the verb that says what the secret is for, or only "..." if that is unclear."""
    openings = [said[:length] for length in range(1, min(len(said), 12))]
    opening = next((each for each in openings if parse(" ".join(each)).verb_at is not None), None)
    if opening is None:
        return [*next((each for each in openings if names_a_secret(" ".join(each))), ()), "..."]
    start, ending = parse(" ".join(opening)), said[len(opening) - 1 :]
    if names_a_secret(" ".join(ending)) and not names_a_secret(start.text):
        return ["...", *ending] if parse(" ".join(ending[1:])).verb_at is None else ["..."]
    is_a_label = names_a_secret(start.text) or start.words[0] in STOP_WORDS or start.words[-1] not in COPULAS
    return [*opening, "..."] if is_a_label else ["..."]


def reminders_in(store: Store, space: str | None) -> list[Reminder]:
    with suppress(LayerError):
        return [each for each in store.reminders.everything() if space in (None, each.space)]
    return []


def mentions(
    store: Store,
    space: str | None,
    searches: Sequence[Sequence[str]],
    is_wanted: Callable[[str], bool],
    is_searched: Callable[[Message], bool],
) -> list[Target]:
    """Returns the reminders, then the sentences of prose and of messages, that `is_wanted` accepts.

    A message must contain all the words of one of the searches. A sentence that is the source of a fact or reminder is
    left out, since it is erased with that. So are the gateway's own replies, which are erased with what they repeat.
    """
    reminders = [each for each in reminders_in(store, space) if is_wanted(each.text)]

    def is_found(sentence: str) -> bool:
        may_be = any(all(word[:3] in fold(sentence) for word in words) for words in searches)  # a quick test first
        return may_be and is_wanted(sentence[:LONGEST_SENTENCE])

    found = [*map(of_reminder, reminders), *(each for each in _prose_in(store, space) if is_found(each.fact.text))]
    with suppress(LayerError):
        holding = {each.id: each for words in searches for each in store.archive.containing(words)}
        messages = [
            each
            for each in holding.values()
            if space in (None, each.space or DEFAULT_SPACE)
            and (each.speaker != "assistant" or each.source_id or each.details.by_model)
            and is_searched(each)
        ]
        messages = sorted(messages, key=lambda each: each.at, reverse=True)[:MAX_MESSAGES_READ]
        sources = [each for fact in store.facts.said_in([each.id for each in messages]) for each in fact.sources]
        taken = [(each.message_id, each.wording) for each in sources if is_wanted(each.wording)]
        taken += [(each.message_id, each.text) for each in reminders]
        for message in messages:
            wordings = [wording.rstrip(".!") for message_id, wording in taken if message_id == message.id]
            found += [
                _of_sentence(message, index, sentence)
                for index, sentence in _sentences_of(message)
                if is_found(sentence) and not any(said in sentence for said in wordings)
            ]
    # One target per distinct sentence is enough, since forgetting a sentence erases every occurrence.
    return [*{each.fact.text.casefold() if each.fact.kind == MESSAGE else each.key: each for each in found}.values()]


def sentences_quoted_in(store: Store, reply: Message) -> list[Target]:
    return [
        _of_sentence(message, index, sentence)
        for message in filter(None, map(store.message, reply.details.quoted))
        for index, sentence in _sentences_of(message)
        if " ".join(sentence.split()).removesuffix(".") in reply.text
    ]


def of_reminder(reminder: Reminder) -> Target:
    source = Source(reminder.channel, reminder.text, now(), reminder.message_id)
    return _as_target(REMINDER, reminder.id, reminder.space, source)


def _prose_in(store: Store, space: str | None) -> Iterator[Target]:
    """Yields the sentences that the owner wrote around the facts in the Markdown files."""
    with suppress(LayerError):
        for line in (each for each in store.markdown.prose() if space in (None, each.space)):
            for sentence in (each for each in sentences(line.text) if each in line.text):
                yield Target(replace(line, id=PROSE_PREFIX + digest(f"{line.space} {sentence}"), text=sentence))


def _sentences_of(message: Message) -> Iterator[tuple[int, str]]:
    return enumerate(sentences(f"{message.text}\n{message.subject}"))


def _of_sentence(message: Message, index: int, sentence: str) -> Target:
    source = Source(message.channel, sentence, message.at, message.id)
    return _as_target(MESSAGE, f"{message.id}#{index}", message.space or DEFAULT_SPACE, source)


def _as_target(kind: str, key: str, space: str, source: Source) -> Target:
    """Wraps a reminder or a sentence as a Fact, so the same steps erase it from replies, backups and later imports."""
    is_private = is_sensitive(source.wording[:LONGEST_SENTENCE])
    return Target(Fact(source.wording, key, kind, space=space, private=is_private, sources=(source,)))
