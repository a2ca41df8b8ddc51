"""Tracks which threads are off the record. The state is in a file, so that a database outage cannot reset it."""

from typing import NamedTuple

from gateway.base.errors import StorageError
from gateway.base.message import Message
from gateway.nlp import commands
from gateway.store.store import Store


class RecordStatus(NamedTuple):
    """Whether a message is off the record."""

    is_off: bool
    text: str  # the message without the request itself
    phrase: str  # the Translator key of the notice to add to the reply, or ""


class OffRecord:
    """The threads that are off the record."""

    def __init__(self, store: Store) -> None:
        self._threads = store.state("off_record")

    def status_of(self, message: Message) -> RecordStatus:
        """A bare "off the record" applies to the thread until it is ended. With more words, only to that message."""
        thread = f"{message.channel} {message.thread}"
        try:
            if (rest := commands.off_the_record(message.text)) == "":
                self._threads.add({thread: {}})
                return RecordStatus(True, "", "off_record_until")
            if (then := commands.back_on_the_record(message.text)) is not None:
                self._threads.drop([thread])
                return RecordStatus(not then, then, "on_record")
        except OSError as error:
            raise StorageError(f"That could not be noted ({error.strerror}). Free some disk space first.") from error
        if thread in self._threads.read():
            return RecordStatus(True, rest or message.text, "off_record_until")
        if rest is None and commands.off_the_record(message.subject) is None:
            return RecordStatus(False, message.text, "")
        return RecordStatus(True, rest or message.text, "off_record")


def status_of_stored(message: Message) -> RecordStatus:
    """A stored message was on the record when it came, whatever its thread has done since."""
    then = commands.back_on_the_record(message.text)
    return RecordStatus(False, then or message.text, "on_record" if then else "")
