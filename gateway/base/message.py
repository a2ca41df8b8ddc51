"""The message type that all channels share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from layers.fact import new_id, now

# How an attempt to send ended. "refused" means that retrying this message on this channel will not help.
Delivery = Literal["sent", "retry", "refused"]
Question = Literal[
    "", "time", "reminder", "verdict", "choice", "consent", "correction", "detail", "event", "sharing", "audience"
]
EntryState = Literal["open", "done", "gone"]  # of a task or a list item


@dataclass(frozen=True, kw_only=True)
class ChannelDetails:
    """What a channel or an importer knows about a message, besides its text."""

    envelope: dict[str, str] = field(default_factory=dict)  # what the channel needs to address a reply
    zone: str = ""  # the sender's time zone: a browser's zone, or the offset in a mail's date
    author: str = ""  # the name of a speaker who is neither the owner nor the assistant
    has_media: bool = False  # a picture or a file came with it, and was not read
    wants_help: bool = False  # it is the channel's help keyword


@dataclass(frozen=True, kw_only=True)
class ReplyDetails:
    """What a reply repeats and what it changed, so that forgetting can scrub it and "undo" can reverse it."""

    saved: tuple[str, ...] = ()
    replaced: tuple[str, ...] = ()
    used: tuple[str, ...] = ()  # the facts that its answer is based on, best first
    mentioned: tuple[str, ...] = ()  # any other fact that it repeats
    quoted: tuple[str, ...] = ()  # the messages that it repeats
    reminders: tuple[str, ...] = ()  # the reminders that it set
    dropped: tuple[str, ...] = ()  # the reminders that it removed
    states_before: dict[str, EntryState] = field(default_factory=dict)  # of the tasks and list items that it changed
    moved: dict[str, str] = field(default_factory=dict)  # the facts that it shared or withdrew, with their last space
    forgot: bool = False  # it says that something was forgotten
    undid: str = ""  # the id of the reply whose change it reversed


@dataclass(frozen=True, kw_only=True)
class FollowUpDetails:
    """What a reply left open, which the owner's next message may answer."""

    awaits: Question = ""  # what it asked for
    about: str = ""  # the id of the request for a reminder, or of the fact that is in doubt
    listed: tuple[str, ...] = ()  # the reminders of the numbered list that the owner last saw
    offered: tuple[str, ...] = ()  # the events that it asked the owner to choose from
    list_id: str = ""  # stands for the list that it was about
    to_forget: tuple[str, ...] = ()  # what waits for the owner's choice or code
    to_correct: tuple[str, ...] = ()  # the facts that the correction in the message `about` may be meant for
    to_share: tuple[str, ...] = ()  # the facts that wait for the member's choice or code
    share_with: tuple[str, ...] = ()  # their audience, or several to choose from; none if they are to be withdrawn
    space: str = ""  # where it acted, if the message's words chose that
    code: str = ""  # the code that confirms `to_forget` or `to_share`
    is_unmoved: bool = False  # it asked for a better time for `reminders`, and left them as they were
    is_stumped: bool = False  # it had no answer, so the next message may supply one
    intent: str = ""  # of the request that lacks a detail
    said_in: tuple[str, ...] = ()  # the message with that request, and then each answer so far
    span: tuple[int, ...] = ()  # where the request starts and ends in the first of those
    marks: tuple[tuple[str, int, int], ...] | None = None  # where its spans are in that, if a language model gave them
    wanted: tuple[str, ...] = ()  # the detail that each answer gave, and last the one that is awaited


@dataclass(frozen=True, kw_only=True)
class LanguageModelDetails:
    """The part that a language model had in a reply."""

    by_model: bool = False  # it wrote the reply
    drew_on: tuple[str, ...] = ()  # the facts that it may have paraphrased
    kept_back: tuple[str, ...] = ()  # the private facts that it was not shown
    is_withheld: bool = False  # the exchange was kept from it, and stays so


@dataclass(frozen=True, kw_only=True)
class Details(ChannelDetails, ReplyDetails, FollowUpDetails, LanguageModelDetails):
    """A message's metadata, stored as one flat JSON object. Facts appear only as ids, so there is nothing to scrub."""

    language: str = "en"
    only_asks: bool = False  # a question or a request, with nothing in it to recall
    is_mined: bool = False  # an imported message whose facts have been extracted
    due: str = ""  # a reminder's due time
    not_by: tuple[str, ...] = ()  # the channels that cannot carry this reminder or alert

    @property
    def fact_ids(self) -> set[str]:
        """The ids of every fact that the message may reveal."""
        return {*self.saved, *self.used, *self.replaced, *self.mentioned, *self.to_forget, *self.drew_on}


@dataclass(frozen=True)
class Message:
    """One message to or from the assistant, or from an imported conversation."""

    channel: str
    text: str
    id: str = field(default_factory=new_id)  # unique across channels; a second message with the same id is a repeat
    thread: str = ""
    space: str | None = None
    speaker: Literal["owner", "assistant", "other"] = "owner"
    subject: str = ""
    at: datetime = field(default_factory=now)
    answered: bool = False
    details: Details = field(default_factory=Details)
    source_id: str = ""  # its id in the source that it was imported from; empty if it came by a channel
    arrived: int = 0  # its place in the timeline, given when it is stored

    @property
    def reply_id(self) -> str:
        return f"{self.id}#reply"

    @property
    def notice_id(self) -> str:
        """The id of the notice which says that the reply is waiting for the models."""
        return f"{self.id}#notice"

    @property
    def is_response(self) -> bool:
        """Whether it is a reply or a notice, and not a reminder or an alert."""
        return self.id.endswith(("#reply", "#notice"))

    @property
    def forwarded_id(self) -> str:
        return f"{self.id}#forwarded"

    @property
    def question_id(self) -> str:
        """For a reply, the id of the message that it answers."""
        return self.id.removesuffix("#reply")


@dataclass(frozen=True)
class Waiting:
    """Options for a channel that waits for a reply."""

    on_text: Callable[[str], None] | None = None  # called with the text as a language model writes it
    deadline: float | None = None  # on the monotonic clock; no model, local or remote, is waited for after it
