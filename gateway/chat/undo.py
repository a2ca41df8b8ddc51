"""Handles "undo": reverts the last message that changed something. Undone facts move to history; none is deleted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import chain, islice

from gateway.base.message import Details, Message
from gateway.base.policy import policy_of
from gateway.chat.lists import ListHandler
from gateway.chat.reminders import ReminderHandler
from gateway.chat.sharing import SharingHandler
from gateway.chat.turn import Turn
from gateway.facts.editing import Editor
from gateway.nlp.messages.forget_requests import means_last_change
from gateway.store.store import Store
from layers.fact import DEFAULT_SPACE, Fact, now

PAGE = 200
STEP_BACK_WITHIN = timedelta(days=1)  # how old a change may be for a second "undo" to reach it


@dataclass(frozen=True)
class UndoHandler:
    """Finds the last change in the replies' details, and reverts it."""

    store: Store
    editor: Editor
    reminders: ReminderHandler
    lists: ListHandler
    sharing: SharingHandler

    def handle(self, turn: Turn) -> None:
        """Each further "undo" reverts the change before. It stops at a change that cannot be reverted."""
        if not turn.understood.undo:
            return
        turn.actions.append("undo")
        said, undone, is_a_step_back = len(turn.sentences), set[str](), False
        with self.store.lock():
            for reply in self._replies_to_search(turn):
                undone.add(reply.details.undid)
                if not self._is_a_change(reply):
                    continue
                if is_a_step_back and now() - reply.at > STEP_BACK_WITHIN:
                    break
                change = reply.details if reply.id in undone else self._own_part(turn, reply.details)
                if reply.id not in undone:
                    self.lists.undo(turn, replace(reply, details=change))
                self._take_back_facts(turn, change)
                if reply.id not in undone:
                    self.sharing.undo(turn, change)
                    self.reminders.undo(turn, reply)
                if turn.sentences[said:]:
                    turn.note(undid=reply.id)
                if reply.details.forgot:
                    turn.say("forgetting_is_final")
                if turn.sentences[said:] or not (reply.id in undone or self._was_undone_on_the_page(reply.details)):
                    break
                is_a_step_back = True
        if not turn.sentences[said:]:
            turn.say("nothing_to_undo")

    def restore_what_was_replaced(self, turn: Turn, fact: Fact) -> None:
        with self.store.lock():
            if fact.current and (old := [f for f in self.store.predecessors(fact.id) if f.retired == "replaced"]):
                turn.say("restored", self.editor.take_back([fact], old, [fact.id])[1])

    def _own_part(self, turn: Turn, change: Details) -> Details:
        """Leaves out the shared facts that another member has changed since, and says so."""
        ids = (*change.saved, *change.replaced, *change.states_before, *change.moved)
        if not (others := {key: name for key in ids if (name := self.store.sharing.last_changed_by(key))}):
            return change
        turn.say("changed_since", name=next(iter(others.values())))
        return replace(change, states_before={k: v for k, v in change.states_before.items() if k not in others})

    def _take_back_facts(self, turn: Turn, change: Details) -> None:
        saved, replaced = (
            [fact for fact in self.store.get(ids).values() if not self.store.sharing.last_changed_by(fact.id)]
            for ids in (change.saved, change.replaced)
        )
        saved = [fact for fact in saved if fact.current]
        # Settling a conflict saves no fact, so undoing it only restores the replaced one.
        newer = self.store.get([fact.successor for fact in replaced if fact.successor]).values()
        taken_back, restored = self.editor.take_back(saved, replaced, [fact.id for fact in newer if fact.current])
        if taken_back:
            turn.say("undone", taken_back)
        if restored:
            turn.say("restored", restored)

    def _was_undone_on_the_page(self, change: Details) -> bool:
        states = [fact.retired for fact in self.store.get(change.saved).values()]
        return bool(states) and states == ["undone"] * len(change.saved)

    def _replies_to_search(self, turn: Turn) -> Iterator[Message]:
        """Yields replies from every channel, newest first. A mail or API thread with changes yields only its own."""
        message, previous, replies = turn.message, turn.previous, self._replies(turn)
        if previous and self._only_repeated(turn, previous):
            return iter(())
        if not means_last_change(message.text):  # "scratch that" passes over a "thanks", but not over a question
            recent = [each for each in islice(replies, PAGE) if _is_in_thread(each, message)]
            is_small_talk = recent and not (recent[0].details.mentioned or recent[0].details.is_stumped)
            return iter(recent[: 2 if is_small_talk else 1])
        if message.thread and previous and policy_of(message.channel).has_threads:
            own = (each for each in self._replies(turn) if _is_in_thread(each, message))
            if first := next((each for each in own if each.details.undid or self._is_a_change(each)), None):
                return chain([first], own)
        return replies

    def _only_repeated(self, turn: Turn, reply: Message) -> bool:
        """Whether the reply's message only repeated an older fact. An "undo" after that does nothing."""
        said_again = [
            fact
            for fact in self.store.get(reply.details.mentioned).values()
            if any(source.message_id == reply.question_id for source in fact.sources[1:])
        ]
        if self._is_a_change(reply) or not said_again:
            return False
        last = next(filter(self._is_a_change, self._replies(turn)), None)
        return not (last and any(fact.id in last.details.saved for fact in said_again))

    def _replies(self, turn: Turn) -> Iterator[Message]:
        """With no space named, what this thread did in a shared space counts too."""
        before, shared = "", () if turn.message.space else turn.shared
        while page := self.store.latest_messages(PAGE, before):
            replies = (each for each in reversed(page) if each.id != each.question_id)
            for each in replies:
                is_shared = each.space in shared and _is_in_thread(each, turn.message)
                if is_shared or (each.space or DEFAULT_SPACE) == turn.space:
                    yield each
            before = page[0].id

    def _is_a_change(self, reply: Message) -> bool:
        did = reply.details
        has_changed_facts = did.saved or did.replaced or did.states_before or did.moved or did.forgot
        return bool(has_changed_facts or self.reminders.were_changed_by(reply))


def _is_in_thread(reply: Message, message: Message) -> bool:
    return (reply.channel, reply.thread) == (message.channel, message.thread)
