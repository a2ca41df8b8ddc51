"""Sets new reminders, timers and alarms in a conversation, and asks for a subject or a time that is missing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.base.message import Message
from gateway.chat.missing_details import Detail, ask_for
from gateway.chat.reminder_actions import AGAIN_WITHIN, MOST_WAITING, ReminderActions
from gateway.chat.reminders_for_others import RemindersForOthers
from gateway.chat.turn import Turn
from gateway.nlp.messages.quotations import own_words
from gateway.nlp.messages.requests import Request, split_requests
from gateway.nlp.when.parts import Parts
from gateway.nlp.when.phrases import combined, find, find_joined, fold_aligned
from gateway.nlp.when.spans import read_time
from gateway.reminders import moving
from gateway.reminders.clauses import after_conjunction
from gateway.reminders.events import Event
from gateway.reminders.linked import relative_time
from gateway.reminders.new_reminders import (
    NewReminder,
    find_requests,
    subject_of,
    with_days_of,
    with_its_conjunction,
    without_lists,
)
from gateway.reminders.timers import kind_named, timers_in
from layers.fact import now

_REFERS_BACK = re.compile(r"\b(?:it|that|this|again|eso|esto|ello|otra vez|de nuevo|me lo|\w+melo)\b")
_NEEDS_NO_SUBJECT = re.compile(r"\b(?:ping|text|alert|nudge|notify|bug|buzz) me|avisa|me avis")
_BEFORE_OR_AFTER = re.compile(r"(?i)(.+) (before|after|antes|despu[eé]s)(?: del?)? (.+)")
_NAMES_THE_EVENT = re.compile(r"\bbefore (?!to |that\b|it\b)\w|\bantes del? ")
_EVENT_AND_TASK = re.compile(r"(?i) (?:to|that|que|para) ")


@dataclass(frozen=True)
class ReminderAdding:
    """Takes reminders that the patterns found, or a request that the tagger or a language model read."""

    actions: ReminderActions

    def add_for_others(self, turn: Turn) -> list[str]:
        """Sets the reminders for other members. Returns the names in such requests that are no member's."""
        others, strangers = RemindersForOthers(self.actions), []
        for address in others.addresses(turn, turn.text, turn.message):
            if address.strangers and not address.is_for_members:
                strangers += address.strangers
            elif found := others.take(turn, address):
                self.add(turn, Request(address.text, "reminder.add", {}), found)
        return strangers

    def add(self, turn: Turn, request: Request, found: Sequence[NewReminder] = (), asked_in: str = "") -> None:
        """Sets what was found in the request's text, or else what its spans say. `asked_in` is the original message."""
        found = found or self._from_spans(turn, request)
        for new in found:
            new = (
                new._replace(kind="alarm") if not (new.what or new.to) and kind_named(request.text) == "alarm" else new
            )
            self._add_one(turn, request, new, asked_in or turn.message.id, is_alone=len(found) == 1)

    def finish(self, turn: Turn, request: Request | None) -> None:
        """Retries the reminders that the last reply asked about. `request` has the answer, if this message is one."""
        assert turn.previous
        store = self.actions.store
        if not (asked := store.message(turn.previous.details.said_in[0])):
            return
        calendar, answer = self.actions.calendar(asked), Parts()
        if request and request.intent == "timer":
            self.add(turn, request, asked_in=asked.id)
            return
        done = {each.text for each in store.reminders.everything() if each.message_id == asked.id}
        text, others, wanted = asked.text, RemindersForOthers(self.actions), list[NewReminder]()
        for address in others.addresses(turn, own_words(text), asked):
            if address.is_for_members:
                wanted += [] if address.unclear else others.reminders(turn, address, asked)
                text = text.replace(address.text, "\n", 1)
        wanted += [new for each in find_requests(without_lists(text, calendar), calendar) for new in each.requests]
        unfinished = [new for new in wanted if new.what not in done][:MOST_WAITING]
        is_subject_given = request and "things" in turn.previous.details.wanted
        if request:
            said = request.when if len(unfinished) < 2 else turn.message.text
            answer = read_time(said, self.actions.calendar(turn.message))
        request = request or _first_request(turn, asked)
        subject = subject_of(request)
        for_others = with_its_conjunction(subject, turn.message.text) if is_subject_given else ""
        found = [
            new._replace(what=new.what or (for_others if new.to else subject), when=moving.amended(new.when, answer))
            for new in unfinished
        ]
        self.add(turn, request, found, asked.id)

    def follow_events(self, turn: Turn) -> None:
        """Runs after the agenda has changed, and moves or removes the reminders that are relative to its events."""
        if not (turn.details.saved or turn.details.replaced or turn.actions):
            return
        self._link_to_new_event(turn)
        for old, new in [*self.actions.linked.changes()]:
            if new:
                self.actions.confirm(turn, [self.actions.swap(turn, old, new)])
            else:
                self.actions.drop(turn, [old], "reminder_went_too")

    def _from_spans(self, turn: Turn, request: Request) -> list[NewReminder]:
        calendar = self.actions.calendar(turn.message)
        if request.intent == "timer":
            return timers_in(request, calendar, turn.message.at.astimezone(self.actions.zone))
        when = read_time(request.when, calendar) or combined(find(request.text, calendar))
        what = subject_of(request) or (request.event if when.is_usable else "")
        if after_conjunction(turn.message.text)[0] and (before := self.actions.service.pending(turn.last.reminders)):
            asked = before[-1].schedule.asked  # "and again at 4" is about the same, and on the same day
            what, when = what or before[-1].text, with_days_of(asked.parts, when) if asked else when
        return [NewReminder(what, when)]

    def _add_one(self, turn: Turn, request: Request, new: NewReminder, asked_in: str, *, is_alone: bool) -> None:
        if turn.is_off_record:
            turn.say_once("reminder_off_record")
            return
        if names := [each.name for each in new.to if each]:
            new = self._before_an_event(turn, request, new)
            self._add_for_others(turn, request, new, asked_in, turn.translator.listed(names))
            return
        if is_alone and new.kind == "reminder":
            new = self._relative_to_event(turn, request, new)
        what = new.what or self._implied_subject(turn, request, new)
        if not what and new.when.is_usable and _NEEDS_NO_SUBJECT.search(fold_aligned(request.text)):
            new = new._replace(kind="timer" if new.when.after else "alarm")
            what = self._implied_subject(turn, request, new)
        if not what:
            self._ask(turn, request, "things", "what_about")
        elif problem := self.actions.problem_with(new.when, turn.message.at):
            if problem == "when" and new.when.ahead and new.what:
                problem = "when_is_it"
            elif problem == "when" and new.kind != "reminder":
                problem = f"when_{new.kind}"
            if not is_alone:
                turn.say("not_set", text=what)
            self._ask(turn, request, "when", problem, text=what)
        else:
            self.actions.set(turn, new._replace(what=what), asked_in)

    def _add_for_others(self, turn: Turn, request: Request, new: NewReminder, asked_in: str, names: str) -> None:
        """Its text is only ever the words that were given for it, and never a fact or an earlier sentence."""
        if not new.what:
            self._ask(turn, request, "things", "what_about_for", names=names)
        elif problem := self.actions.problem_with(new.when, turn.message.at):
            self._ask(turn, request, "when", "when_for" if problem == "when" else problem, names=names)
        else:
            self.actions.set(turn, new, asked_in)

    def _before_an_event(self, turn: Turn, request: Request, new: NewReminder) -> NewReminder:
        """Like `_relative_to_event`, for "remind Luis to leave an hour before the dentist"."""
        times = find_joined(request.text, self.actions.calendar(turn.message))
        if new.when.gives_the_days or not (time := next((each for each in times if each.parts.ahead), None)):
            return new
        named, *task = _EVENT_AND_TASK.split(request.text[time.end :].rstrip(".!"), maxsplit=1)
        event = self._event_called(turn, named.strip() or new.what) if new.what else None
        if not (event and (found := self.actions.linked.link(event, new.when))):
            return new
        what = new.what[new.what.rfind(task[0]) :] if task and task[0] in new.what else new.what.removesuffix(named)
        return new._replace(what=with_its_conjunction(what, request.text), when=found[0], event=found[1])

    def _ask(self, turn: Turn, request: Request, detail: Detail, phrase: str, **values: object) -> None:
        """Asks once, however many reminders lack the detail."""
        question = turn.translator.say(phrase, (), **values)
        turn.sentences = [each for each in turn.sentences if each != question]
        ask_for(turn, request, detail, phrase, **values)

    def _implied_subject(self, turn: Turn, request: Request, new: NewReminder) -> str:
        """Returns the subject for a bare "remind me at 5": the fact just saved, or the reminders that just fired."""
        if new.kind != "reminder":
            return turn.translator.say(f"{new.kind}_name")
        folded, store = fold_aligned(request.text), self.actions.store
        if not (new.when or _REFERS_BACK.search(folded)):
            return ""
        said = [(fact.said_at, fact.text) for fact in store.get(turn.last.saved[-1:]).values() if not fact.private]
        if re.search("again|otra vez|de nuevo", folded) or not said:
            said += [
                (each.fired_at, each.text) for each in self.actions.just_fired(now() - AGAIN_WITHIN) if each.fired_at
            ]
        latest = max((moment for moment, _ in said), default=now())
        return "; ".join(text for moment, text in said if moment == latest and now() - moment < AGAIN_WITHIN)

    def _relative_to_event(self, turn: Turn, request: Request, new: NewReminder) -> NewReminder:
        """Gives "an hour before the dentist" the time of that event, if the agenda has it."""
        if not (new.when or request.event) and (said := _BEFORE_OR_AFTER.fullmatch(new.what)):
            request = replace(request, things=(said[1],), when=said[2], event=said[3])
        if new.when.gives_the_days or not (request.event or new.when.ahead):
            return new
        named, *task = _EVENT_AND_TASK.split(new.what, maxsplit=1)
        calendar = self.actions.calendar(turn.message)
        relative = new.when if new.when.ahead else relative_time(request.when, calendar)
        event = self._event_called(turn, request.event, named, new.what) if relative else None
        if relative and not (event or request.event or _NAMES_THE_EVENT.search(fold_aligned(request.text))):
            event, task = self._event_called(turn), [new.what]
        if not (event and (found := self.actions.linked.link(event, relative))):
            return new
        what = subject_of(request) if request.event else "".join(task)
        what = what or (named if new.when.ahead else "") or request.event or event.title
        return NewReminder(what, found[0], event=found[1])

    def _event_called(self, turn: Turn, *names: str) -> Event | None:
        """Returns the first event with one of the names. With no name, it is the one that the last reply was about."""
        agenda = self.actions.linked.agenda
        coming = [each for each in agenda.coming(turn.space) if each.end > now()]
        found = [each for name in names if name for each in agenda.matching(name, coming)]
        if not any(names):
            ids = (*turn.last.saved, *turn.last.used)
            found = [each for each in coming if each.event.fact.id in ids and not each.event.fact.private]
        return found[0].event if found else None

    def _link_to_new_event(self, turn: Turn) -> None:
        """Links the reminder of "the vet is on Tuesday at 3, remind me an hour before", which was set first."""
        for each in self.actions.service.pending(turn.details.reminders):
            if each.schedule.asked and (ahead := each.schedule.asked.parts.ahead) and each.due and not each.event:
                events = (e.event for e in self.actions.linked.agenda.coming(turn.space) if e.start - ahead == each.due)
                event = next((event for event in events if event.fact.id in turn.details.saved), None)
                if event and (found := self.actions.linked.link(event, Parts(ahead=ahead))):
                    self.actions.store.reminders.put([replace(each, event=found[1])])


def _first_request(turn: Turn, asked: Message) -> Request:
    found = (each for each in split_requests(asked.text, turn.nlp) if each.intent == "reminder.add")
    return next(found, Request(asked.text, "reminder.add", {}))
