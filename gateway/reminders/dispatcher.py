"""Fires due reminders and delivers each by the channel that it was set on, or by another if that fails."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from gateway.base.errors import StorageError
from gateway.base.message import Details, Message
from gateway.base.notifier import Notifier
from gateway.base.redaction import FORGOTTEN
from gateway.base.translator import Translator
from gateway.nlp.parsing.language import language_of
from gateway.reminders.service import ReminderService
from gateway.store.jobs import Entry
from gateway.store.reminders import QUEUE, Reminder
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import iso, now

LATE_AFTER, KEPT_FOR = timedelta(minutes=2), timedelta(days=1)


class ReminderDispatcher:
    """The background job that sends reminders."""

    def __init__(
        self,
        store: Store,
        notifier: Notifier,
        reminders: ReminderService,
        write: Callable[[Reminder, Message], Message | None] = lambda _, message: message,
    ) -> None:
        """`write` may reword a due reminder's message, as for the morning summary, or drop it."""
        self._write = write
        self._store, self._notifier, self._reminders, self._zone = store, notifier, reminders, reminders.zone
        self._sent: set[str] = set()  # prevents a second copy if the database cannot record the delivery

    def reroute(self, message_id: str, not_by: str) -> None:
        """Queues a reminder or alert again after channel `not_by` accepted it and then failed to deliver it."""
        with self._store.lock(), suppress(LayerError):
            if (message := self._store.message(message_id)) and not_by not in message.details.not_by:
                details = replace(message.details, not_by=(*message.details.not_by, not_by))
                self._store.write_messages([replace(message, details=details)])
                self._store.outbox.add(QUEUE, [message_id])

    def run(self) -> None:
        """Fires the reminders that are due, and sends those that are queued. One process does so at a time."""
        self._reminders.follow_zone()
        with suppress(LayerError, StorageError, OSError):
            self._reminders.catch_up()
            if self._store.reminders.due_by(now()) or self._store.outbox.waiting(QUEUE):
                with self._store.job_lock(QUEUE):
                    self.follow_events()
                    self._fire()
                    self._deliver()

    def follow_events(self) -> None:
        """Moves the reminders whose events were changed on a page, by hand or by an import."""
        with suppress(LayerError, StorageError, OSError):
            self._reminders.linked.follow()

    def sweep(self) -> None:
        """Deletes reminders that finished or were removed more than `KEPT_FOR` ago."""
        with suppress(LayerError):
            over = {
                each.id: each.removed_at or each.fired_at for each in self._store.reminders.everything() if not each.due
            }
            self._store.reminders.remove(key for key, since in over.items() if since and now() - since > KEPT_FOR)
            if not self._store.sharing.directory.exists:  # an export from a household may have brought them
                self._store.reminders.remove(each.id for each in self._store.reminders.waiting() if each.to)

    def _fire(self) -> None:
        """Queues a message for each due reminder. A repeating one fires once, however many times it was missed."""
        reminders = self._store.reminders
        if not reminders.due_by(moment := now()):
            return
        with self._store.lock(), self._store.transaction():
            for reminder in reminders.due_by(moment):
                if not reminder.to and (message := self._write(reminder, self._announcement(reminder))):
                    self._store.archive.put([message])
                    self._store.outbox.add(QUEUE, [message.id])
                next_due = reminder.schedule.next_after(moment, self._zone)
                reminders.put([replace(reminder, due=next_due, fired_at=moment)])

    def _announcement(self, reminder: Reminder) -> Message:
        assert reminder.due
        thread = f"reminder:{reminder.id}"  # its own thread, so that it never splits a question from its answer
        language = self._language_of(reminder)
        text = self._reminders.announce(reminder, "due", Translator(language))
        details = Details(language=language, about=reminder.message_id, due=iso(reminder.due))
        message = Message(reminder.channel, text, f"{thread}:{details.due}", thread, reminder.space, "assistant")
        return self._with_late_notice(replace(message, answered=True, details=details))

    def _language_of(self, reminder: Reminder) -> str:
        """One from another member is in the language that this one last used, or else in that of its text."""
        if language := self._store.sharing.member.language or reminder.language:
            return language
        replies = [each for each in self._store.latest_messages(50) if each.is_response]
        return replies[-1].details.language if replies else language_of(reminder.text)

    def _with_late_notice(self, message: Message) -> Message:
        """Appends the due time to a late reminder, unless it has been appended already."""
        details = message.details
        if not details.due or now() - (due := datetime.fromisoformat(details.due)) <= LATE_AFTER:
            return message
        translator = Translator(details.language)
        late = translator.say("overdue", when=translator.moment(due.astimezone(self._zone)))
        return replace(message, text=f"{message.text} {late}", details=replace(details, due=""))

    def _deliver(self) -> None:
        entries = self._store.outbox.waiting(QUEUE)
        newest: dict[str, Entry] = {entry.item_id.split(":")[1]: entry for entry in entries}
        for removed in (each for each in self._store.reminders.everything() if each.removed_at):
            newest.pop(removed.id, None)
        for entry in entries:
            message = self._store.message(entry.item_id) if entry in newest.values() else None
            if message is None or FORGOTTEN in message.text or message.id in self._sent or self._send(message):
                self._sent.add(entry.item_id)
                self._store.outbox.done(entry)
                self._sent.discard(entry.item_id)

    def _send(self, message: Message) -> bool:
        """On the channel that the reminder was set on, replies to the request's address and thread."""
        message = self._with_late_notice(message)
        if (request := self._store.message(message.details.about)) and request.channel == message.channel:
            details = replace(message.details, envelope=request.details.envelope)
            message = replace(message, subject=request.subject, details=details)
        return self._notifier.send(message)
