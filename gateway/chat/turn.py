"""The state that the handlers share while they answer one message."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from gateway.base.members import SpaceView
from gateway.base.message import Details, Message, Waiting
from gateway.base.translator import Translator
from gateway.models.loaded import LoadedModels
from gateway.nlp.messages.requests import Request, split_requests
from gateway.nlp.messages.understanding import Understanding
from layers.fact import DEFAULT_SPACE, Fact, now

FOLLOW_UP_WITHIN = timedelta(hours=1)


@dataclass
class Turn:
    """One message, what has been understood of it, and the reply so far."""

    message: Message
    previous: Message | None  # our last reply in this thread, unless it was in another space
    translator: Translator
    nlp: LoadedModels
    is_off_record: bool = False
    waiting: Waiting = field(default_factory=Waiting)

    text: str = ""  # the owner's own words, less those that a handler has taken out
    wording: str = ""  # the part of the message that `text` stands for, if the words for an audience were taken out
    shared: Mapping[str, SpaceView] = field(default_factory=dict)  # the member's shared spaces, by name
    is_personal: bool = False  # the member asked that others do not see it
    prepared: list[Request] | None = None  # requests that stand for the text, such as one that an answer completed
    answered: str = ""  # the missing detail that this message supplied
    understood: Understanding = field(default_factory=Understanding)
    is_done: bool = False  # no later handler runs
    is_command: bool = False  # it is answered locally, and never sent to a language model
    only_asks: bool = False  # there is nothing in it to recall later
    is_reachable: bool = True  # whether any layer answered
    llm_is_working: bool = True  # until the language model fails

    sentences: list[str] = field(default_factory=list)
    receipts: int = 0  # how many of the sentences report what was done; the answers come after them
    stored_instead: dict[str, str] = field(default_factory=dict)  # sentence shown -> text stored in its place
    saved: list[Fact] = field(default_factory=list)
    used: list[Fact] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)  # what it was understood to ask for, such as "list.add"
    details: Details = field(default_factory=Details)

    @property
    def space(self) -> str:
        return self.message.space or DEFAULT_SPACE

    @property
    def space_to_add_to(self) -> str:
        """What a member says in a space that they only read is kept in their personal memory."""
        return self.space if self.may_write(self.space) else DEFAULT_SPACE

    @property
    def requests(self) -> list[Request]:
        """The parts of the text that no handler has taken."""
        if self.prepared is None:
            return split_requests(self.text, self.nlp)
        return [each for each in self.prepared if each.text in self.text]

    @property
    def recent(self) -> Message | None:
        """The last reply in this thread, if it is recent enough for this message to be a follow-up."""
        return self.previous if self.previous and now() - self.previous.at <= FOLLOW_UP_WITHIN else None

    @property
    def last(self) -> Details:
        """The details of the recent reply, or empty details if there is none."""
        return self.recent.details if self.recent else Details()

    def may_write(self, space: str) -> bool:
        return space not in self.shared or self.shared[space].may_write

    def take(self, request: Request, action: str) -> None:
        """Records the action, and takes the request out of the text, so that it is not read as a fact or a question."""
        self.text = self.text.replace(request.text, "\n", 1).strip()
        self.actions.append(action)

    def say(self, phrase: str, facts: Sequence[Fact] = (), **values: object) -> None:
        """Adds a phrase to the reply. Records the facts that it quotes, so that forgetting one scrubs the reply."""
        self.sentences.append(self.translator.say(phrase, facts, **values))
        self.add_ids(mentioned=(fact.id for fact in facts))

    def say_once(self, phrase: str, **values: object) -> None:
        """Adds the phrase at the end of the reply, and removes any earlier copy of it."""
        sentence = self.translator.say(phrase, (), **values)
        self.sentences = [*(each for each in self.sentences if each != sentence), sentence]

    def say_without_storing(self, sentence: str, instead: str) -> None:
        """The owner is shown the sentence once. The history and the outbox get `instead`."""
        self.sentences.append(sentence)
        self.stored_instead[sentence] = instead

    def use(self, phrase: str, facts: Sequence[Fact], **values: object) -> None:
        """Like `say`, and also records the facts as the sources of the answer."""
        self.say(phrase, facts, **values)
        self.used += facts

    def note(self, **details: object) -> None:
        """Sets fields of the reply's `Details`."""
        self.details = replace(self.details, **details)  # type: ignore[arg-type]

    def add_ids(self, **details: Iterable[str]) -> None:
        """Appends to fields of the reply's `Details` that list ids."""
        self.note(**{name: (*getattr(self.details, name), *ids) for name, ids in details.items()})
