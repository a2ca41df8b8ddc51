"""Finds the requests about reminders in a message, and passes them to `reminder_adding` and `reminder_changes`.

Patterns read the plain requests, such as "remind me ...", so that those work with no models. The tagger reads the rest.
"""

from contextlib import suppress
from dataclasses import replace

from gateway.base.inputs import LIMITS
from gateway.base.message import Details, Message
from gateway.chat.reminder_actions import MOST_WAITING, ReminderActions
from gateway.chat.reminder_adding import ReminderAdding
from gateway.chat.reminder_changes import ReminderChanges
from gateway.chat.reminder_intents import SURE, ReminderIntents, is_for_another_handler
from gateway.chat.time_zone import ZoneDialogue
from gateway.chat.turn import Turn
from gateway.nlp import commands
from gateway.nlp.messages.forget_requests import requests_in
from gateway.nlp.messages.requests import Request, quoted_passages
from gateway.nlp.parsing.clauses import sentences
from gateway.nlp.when.parts import Calendar
from gateway.nlp.when.phrases import fold_aligned
from gateway.nlp.when.spans import in_full, is_read_whole, read_time
from gateway.reminders import changes, clauses
from gateway.reminders.new_reminders import NewReminder, Reading, find_requests, mentions_reminding, without_lists
from gateway.reminders.service import ReminderService
from gateway.reminders.timers import kind_named, minutes_in
from gateway.store.store import Store
from layers.contract import LayerError


class ReminderHandler:
    """Handles reminders and the time zone together, since a message about one can change the other."""

    def __init__(self, store: Store, service: ReminderService) -> None:
        self.store, self.service, self.actions = store, service, ReminderActions(store, service)
        self.adding, self.changes = ReminderAdding(self.actions), ReminderChanges(self.actions)
        self.intents = ReminderIntents(self.changes)

    def handle(self, turn: Turn) -> None:
        """Acts on the requests about reminders and the time zone, and takes them out of `turn.text`."""
        dialogue = ZoneDialogue(turn, self.store, self.service, self.actions.confirm)
        may_be_an_answer = len(turn.text) < 200 and not turn.sentences
        try:
            self.service.catch_up()
            dialogue.learn_from_metadata()
            if turn.prepared is not None:
                self._handle_prepared(turn, dialogue)
            elif may_be_an_answer and (self._handle_choice(turn) or self._handle_new_time(turn, dialogue)):
                turn.text = ""
            else:
                turn.text, fact = dialogue.handle(turn.text)
                self._handle_requests(turn, dialogue)
                turn.text = f"{fact}\n{turn.text}".strip()
            self._after_a_new_zone(turn, dialogue)
        except LayerError:
            turn.say("reminders_down")
            turn.text = "\n".join(each for each in sentences(turn.text) if not mentions_reminding(each))  # not a fact

    def follow_events(self, turn: Turn) -> None:
        with suppress(LayerError):  # the dispatcher catches up
            self.adding.follow_events(turn)

    def were_changed_by(self, reply: Message) -> bool:
        """Whether the reply set or removed reminders, or changed the zone."""
        did = reply.details
        return bool(_set_by(did) or (did.dropped and not did.undid) or self.service.zone.said_in(reply.question_id))

    def undo(self, turn: Turn, reply: Message) -> None:
        """Reverts the reply's changes to the reminders and the zone."""
        try:
            if learned := self.service.zone.said_in(reply.question_id):
                waiting = self.store.reminders.waiting()
                self.actions.drop(turn, [each for each in waiting if each.message_id == reply.question_id])
                ZoneDialogue(turn, self.store, self.service, self.actions.confirm).change_to(learned.before)
            added = [] if learned else self.service.pending(_set_by(reply.details))
            self.actions.revert(turn, added, () if reply.details.undid else reply.details.dropped)
        except LayerError:
            turn.say("reminders_down")

    # Answers to the last reply.

    def _handle_prepared(self, turn: Turn, dialogue: ZoneDialogue) -> None:
        for request in turn.requests:
            if turn.answered and request.intent in ("reminder.add", "timer"):
                self.adding.finish(turn, request)
                turn.take(request, "reminder.add")
                turn.prepared, turn.answered = None, ""  # what followed the answer is read as usual
                self._handle_requests(turn, dialogue)
            elif request.intent.startswith(("reminder.", "timer")):
                self._serve(turn, request)

    def _handle_choice(self, turn: Turn) -> bool:
        """Handles a choice from the list just shown, or "never mind". Returns whether the message was handled."""
        text, last = turn.text, turn.last
        if requests_in(text).undo:
            return False
        if last.about and changes.takes_it_back(text) and (just_set := self.service.pending(_set_by(last))):
            self.actions.revert(turn, just_set, last.dropped if "never" in text.lower() else ())
        elif last.listed and (which := changes.removed_from_list(text)):
            self.changes.serve(turn, changes.certain(text, "reminder.remove", which))
        elif last.awaits == "reminder" and len(text.split()) <= 5 and "?" not in text:
            options = self.service.pending(last.listed)
            if not changes.is_only_a_choice(text, options, self.actions.calendar(turn.message)):
                return False
            meant = self.changes.meant_by(turn, changes.certain(text, "reminder.remove", text))
            chosen = [each for each in meant if each in options]
            if len(chosen) == 1 and (changes.places_in(text) or len(options) > 1):
                self.actions.drop(turn, chosen)
            elif changes.means_all(text) or (len(options) == 1 and commands.yes_or_no(text)):
                self.actions.drop(turn, options)
        turn.actions += ["reminder.remove"] * bool(turn.sentences)
        return bool(turn.sentences)

    def _handle_new_time(self, turn: Turn, dialogue: ZoneDialogue) -> bool:
        """Handles a new time or zone for the reminders just set or sent. Returns whether the message was one."""
        if not turn.previous:
            return False
        just_set = self.service.pending(turn.last.reminders) if turn.last.about else []
        dialogue.handle_correction(turn.text, self.store.message(turn.previous.question_id))
        when = changes.only_a_time(turn.text, self.actions.calendar(turn.message), loosely=turn.last.is_unmoved)
        if when and not any(each.chance("agenda.read") > SURE and "?" in each.text for each in turn.requests):
            if (fired := self.actions.just_fired(turn.recent.at if turn.recent else None)) and "?" not in turn.text:
                self.changes.again(turn, changes.certain(turn.text, "reminder.change"), fired, when)
            elif just_set:
                is_a_timer = all(each.kind == "timer" for each in just_set)
                self.changes.move(turn, just_set, (is_a_timer and minutes_in(turn.text)) or when)
            turn.actions += ["reminder.change"] * bool(just_set or turn.details.reminders)
        return bool(turn.sentences or (dialogue.reminder_zone and just_set))

    def _after_a_new_zone(self, turn: Turn, dialogue: ZoneDialogue) -> None:
        last, is_asking = turn.last, turn.details.awaits == "detail"
        if dialogue.reminder_zone and last.about and not (turn.details.about or is_asking):
            for each in self.service.pending(last.reminders):
                if asked := each.schedule.asked:
                    when = dialogue.in_reminder_zone(asked.parts, asked.at)
                    self.actions.move(turn, each, NewReminder(each.text, when, each.kind))
        is_a_new_request = is_asking or turn.details.about == turn.message.id
        if dialogue.has_changed_zone and last.intent == "reminder.add" and not is_a_new_request:
            self.adding.finish(turn, None)  # a time that had passed may not have passed here
            if turn.details.awaits == "detail":
                turn.note(said_in=last.said_in, span=last.span, wanted=last.wanted)
        shown = self.service.pending(turn.details.reminders + turn.details.listed)
        has_local_times = any(not each.schedule.zone and each.kind != "timer" for each in shown)
        if (turn.details.about or not turn.details.dropped) and (
            has_local_times or turn.translator.say("passed") in turn.sentences
        ):
            dialogue.say_if_in_doubt()

    # New requests.

    def _handle_requests(self, turn: Turn, dialogue: ZoneDialogue) -> None:
        calendar, held = self.actions.calendar(turn.message), []
        strangers, was_asked = self.adding.add_for_others(turn), turn.actions.count("reminder.add")
        for request in turn.requests:
            if meant := self.intents.before_patterns(turn, request):
                self._serve(turn, meant)
            elif is_for_another_handler(request, turn.text, calendar):
                held.append(request.text)
                turn.text = turn.text.replace(request.text, "\n", 1)
        turn.text = self._handle_patterns(turn, dialogue, calendar).strip()
        for request in turn.requests:
            if meant := self.intents.after_patterns(turn, request):
                self._serve(turn, meant)
        turn.text = "\n".join(filter(None, [turn.text, *held]))
        if strangers and turn.actions.count("reminder.add") > was_asked:
            turn.say("comes_to_you", name=", ".join(strangers))

    def _serve(self, turn: Turn, request: Request) -> None:
        if request.intent in ("reminder.add", "timer"):
            is_a_timer = not turn.prepared and kind_named(changes.without_things(request)) in ("timer", "alarm")
            self.adding.add(turn, replace(request, intent="timer") if is_a_timer else request)
            turn.take(request, "reminder.add")
        elif self.changes.serve(turn, request):
            turn.take(request, turn.actions[-1])

    def _handle_patterns(self, turn: Turn, dialogue: ZoneDialogue, calendar: Calendar) -> str:
        """Acts on each sentence, and returns the text that was not about reminders."""
        tagged = [each for each in turn.requests if each.intent == "reminder.add"]
        text = without_lists(_with_times_in_full(turn.text, tagged, calendar), calendar)
        quoted, left, unread = quoted_passages(text), [], 0
        readings = [each for each in find_requests(text, calendar) if not any(each.sentences[0] in q for q in quoted)]
        for reading in readings:
            rest = self._handle_changes(turn, reading, calendar)
            for sentence in reading.sentences:
                start = text.index(sentence, unread)
                left += [text[unread:start], sentence if rest is None else ""]
                unread = start + len(sentence)
            left += [f"{each}{'.' * (each[-1] != '?')} " for each in rest or ()]
        found = [
            new if new.when.zone else new._replace(when=dialogue.in_reminder_zone(new.when, turn.message.at))
            for reading in readings
            for new in reading.requests
        ]
        if len(found) > MOST_WAITING:
            turn.say("too_many_reminders", count=MOST_WAITING)
        elif found:
            whole = changes.certain(turn.text, "reminder.add")
            self.adding.add(turn, tagged[0] if len(found) == len(tagged) == 1 else whole, found)
        turn.actions += ["reminder.add"] * bool(found)
        return "".join(left) + text[unread:] if found or turn.sentences else turn.text

    def _handle_changes(self, turn: Turn, reading: Reading, calendar: Calendar) -> list[str] | None:
        """Lists, removes or moves reminders. Returns the leftover clauses, or None if the sentence was not handled."""
        sentence, rest = reading.sentences[0], reading.rest
        if len(sentence) > LIMITS["fact"]:
            if mentions_reminding(sentence[:200]):
                turn.say_once("reminder_too_long", count=LIMITS["fact"])
                turn.actions.append("reminder.add")
            return None
        if not reading.requests:
            if not changes.may_be_about_reminders(sentence):
                return None
            opening, rest = clauses.without_asides(sentence, calendar)
            if not self._handle_change(turn, opening, calendar):
                return None
        return [each for each in rest if not self._handle_change(turn, each, calendar)]

    def _handle_change(self, turn: Turn, sentence: str, calendar: Calendar) -> bool:
        return bool((request := changes.request_in(sentence, calendar)) and self.changes.serve(turn, request))


def _with_times_in_full(text: str, requests: list[Request], calendar: Calendar) -> str:
    """Rewrites shorthand such as "thurs 5" where the tagger marked a time, so that the patterns read it."""
    for each in requests:
        full = in_full(each.when, calendar)
        if full != fold_aligned(each.when) and is_read_whole(full, calendar):
            is_first = all(each.text.find(each.when) < each.text.find(thing) for thing in each.things)
            if is_first or read_time(each.when, calendar).day:  # "meditate 10 min" may give no time
                text = text.replace(each.text, each.text.replace(each.when, full, 1), 1)
    return text


def _set_by(change: Details) -> tuple[str, ...]:
    """Returns the ids of the reminders that a reply set. Earlier versions put a list there too, with no `about`."""
    return change.reminders if change.about and not (change.undid or change.is_unmoved) else ()
