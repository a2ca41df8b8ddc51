"""Decides which members a request such as "remind Luis ..." or "remind the family ..." is for."""

from collections.abc import Iterator
from dataclasses import dataclass

from gateway.base.members import Member
from gateway.base.message import Message
from gateway.chat.reminder_actions import ReminderActions
from gateway.chat.turn import Turn
from gateway.facts.audiences import Audiences
from gateway.facts.spaces import Spaces
from gateway.nlp import commands
from gateway.nlp.messages.quotations import own_words
from gateway.nlp.messages.requests import split_requests
from gateway.nlp.parsing.second_person import names_someone
from gateway.reminders.moving import moved
from gateway.reminders.new_reminders import NewReminder, tidied
from gateway.reminders.recipients import Address, AddressReader
from gateway.store.reminders import OtherMember
from layers.fact import DEFAULT_SPACE


@dataclass(frozen=True)
class RemindersForOthers:
    """A single user has no others, and nothing here then reads their message."""

    actions: ReminderActions

    def addresses(self, turn: Turn, text: str, asked: Message) -> list[Address]:
        members = self.actions.store.sharing.directory.joined()
        if not members[1:]:
            return []
        return [*AddressReader(members, self.actions.calendar(asked), split_requests(text, turn.nlp)).read(text)]

    def take(self, turn: Turn, address: Address) -> list[NewReminder]:
        """Takes the request out of the text, and returns its reminders. It says whom they will not reach."""
        asides = [f"{each}{'.' * (each[-1] != '?')}" for each in address.asides]
        before, _, after = turn.text.partition(address.text)
        turn.text = "\n".join(filter(None, [tidied(before), *asides, after.strip()]))
        turn.actions.append("reminder.add")
        recipients = self._recipients(turn, address)
        if address.unclear:
            turn.say("which_member", names=turn.translator.listed([each.name for each in address.unclear]))
            return []
        if commands.in_private(turn.message.text)[1]:
            turn.say_once("private_reminder_is_yours")
        elif address.group is not None and not any(recipients):
            turn.say_once("group_is_unclear")
        if address.strangers:
            turn.say("not_a_member", name=", ".join(address.strangers))
        return [*self._like_the_last(turn, address)] or self.reminders(turn, address, turn.message)

    def reminders(self, turn: Turn, address: Address, asked: Message) -> list[NewReminder]:
        keeps_pronouns = names_someone(own_words(asked.text).partition(address.text)[0])
        recipients = () if commands.in_private(asked.text)[1] else self._recipients(turn, address)
        to = tuple(OtherMember(each.id, each.name, keeps_pronouns) if each else None for each in recipients)
        return [each._replace(to=to) for each in address.requests]

    def _like_the_last(self, turn: Turn, address: Address) -> Iterator[NewReminder]:
        """Yields the reminders for "remind Luis too", or for "no, remind Marta", just after one was set."""
        new, *more = self.reminders(turn, address, turn.message)
        last = self.actions.service.pending(turn.last.reminders) if turn.last.about else []
        if (
            (address.is_also or address.is_instead)
            and not (more or new.what)
            and len({each.text for each in last}) == 1
        ):
            when = moved(last, new.when, self.actions.zone)[1]
            self.actions.drop(turn, last if address.is_instead else [])
            yield new._replace(what=last[0].text, when=when, event=None if new.when else last[0].event)

    def _recipients(self, turn: Turn, address: Address) -> list[Member | None]:
        """None stands for the speaker."""
        me = self.actions.store.sharing.member_id
        group = self._group(turn, address.group) if address.group is not None else []
        group = [] if address.is_a_pair and group[2:] else group
        others = {each.id: each for each in (*address.members, *group) if each.id != me}
        has_speaker = address.has_speaker or any(each.id == me for each in address.members) or not others
        return [*[None] * has_speaker, *others.values()]

    def _group(self, turn: Turn, word: str) -> list[Member]:
        """Returns the members of the shared space that is meant, or none if that is in doubt."""
        store = self.actions.store
        choice, spaces = Audiences(store, Spaces(store)).named(word), store.sharing.spaces()
        meant = [each.space for each in choice.options]
        name = turn.space if turn.space in meant or (turn.space in spaces and not word) else ""
        space = spaces.get(name or (meant[0] if choice.is_sure else ""))
        if not space or turn.is_personal or (turn.answered and turn.last.space == DEFAULT_SPACE):  # "don't tell Ana"
            return []
        return [each for each in store.sharing.directory.joined() if each.id in space.members]
