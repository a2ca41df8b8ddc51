"""Lists, removes, moves, snoozes and skips reminders in a conversation. Patterns match folded text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from gateway.chat.missing_details import ask_for
from gateway.chat.reminder_actions import AGAIN_WITHIN, MOST_LISTED, ReminderActions, copies_of
from gateway.chat.turn import Turn
from gateway.nlp.messages.requests import Request
from gateway.nlp.when.parts import Parts
from gateway.nlp.when.phrases import fold_aligned
from gateway.nlp.when.schedule import Schedule
from gateway.nlp.when.spans import read_length, read_time
from gateway.reminders import changes, moving, skipping
from gateway.reminders.new_reminders import NewReminder
from gateway.reminders.timers import kind_named
from gateway.store.reminders import Reminder
from layers.fact import now

USUAL_SNOOZE = timedelta(minutes=10)

_SNOOZES = re.compile(r"snooze|pospon|aplaza|again|\bmas\b(?! t)|\bmore\b")
_PLURAL = "(?:reminders|recordatorios|alarma?s|timers|temporizadores|avisos)"
_SEVERAL = re.compile(rf"(?<!from my )(?<!off my )(?<!of my )(?<!de mis )(?<!de los ){_PLURAL}")
_FOR_GOOD = re.compile(r"from (?:now|to)|starting|as of|any ?more|always|a partir|desde|en adelante|siempre|ya no")
_PAUSES = re.compile(r"paus|suspend|mute|silenci")
_THIS_ONCE = re.compile(r"(?:this|just) (?:once|time)|esta vez")
_NAMES_THEM = re.compile(r"\bavis|\bping|notif|snooze")


@dataclass(frozen=True)
class ReminderChanges:
    """Each operation returns False if no reminder is meant, and the request is then left to the other handlers."""

    actions: ReminderActions

    def serve(self, turn: Turn, request: Request) -> bool:
        operations: dict[str, tuple[Callable[[Turn, Request], bool], str]] = {
            "reminder.read": (self._read, "reminder.read"),
            "reminder.remove": (self._remove, "reminder.remove"),
            "reminder.change": (self._change, "reminder.change"),
            "reminder.skip": (self._skip, "reminder.change"),
        }
        operation, action = operations[request.intent]
        turn.actions += [action] * (is_served := operation(turn, request))
        return is_served

    def described(self, turn: Turn, request: Request) -> list[Reminder] | None:
        """Returns the pending reminders that the request names by number, words or time. None if it names none."""
        waiting, which = self._of_its_kind(request), " ".join(request.things)
        if places := changes.places_in(which):
            ids = turn.last.listed or [each.id for each in waiting]
            return self.actions.service.pending([ids[place] for place in places if place < len(ids)])
        calendar, zone = self.actions.calendar(turn.message), self.actions.zone
        found = changes.described_by(which, waiting, calendar, zone)
        if request.things[1:] and not found:  # the tagger may have marked a remark as well
            each_alone = [changes.described_by(each, waiting, calendar, zone) or () for each in request.things]
            found = [each for each in waiting if any(each in some for some in each_alone)]
        if request.intent != "reminder.skip" and (when := read_time(request.when, calendar)):
            due_then = [each for each in (waiting if found is None else found) if skipping.is_due(each, when, zone)]
            return due_then or found or []
        return found

    def meant_by(self, turn: Turn, request: Request) -> list[Reminder]:
        """Like `described`. With no description: all, if it says so, or those mentioned last, or the only one."""
        if (described := self.described(turn, request)) is not None:
            return described
        waiting, last = self._of_its_kind(request), turn.last
        if _means_all(request):
            return waiting
        if mentioned := changes.mentioned_in(turn.text.replace(request.text, ""), waiting):
            return mentioned
        ids = last.reminders or last.listed or [each.id for each in self.actions.just_fired()]
        is_the_only_one = len(waiting) == 1 and (request.intent != "reminder.remove" or waiting[0].kind != "reminder")
        return [each for each in waiting if each.id in ids] or (waiting if is_the_only_one else [])

    def move(self, turn: Turn, candidates: Sequence[Reminder], when: Parts) -> None:
        """Moves one of the reminders. "Two hours before" keeps its link to an event, and any other time ends it."""
        reminder, parts = moving.moved(candidates, when, self.actions.zone)
        new = NewReminder(reminder.text, parts, reminder.kind)
        if when.ahead and when.ahead > timedelta() and (linked := self.actions.linked.relinked(reminder, when)):
            new = new._replace(when=linked[0], event=linked[1])
        self.actions.move(turn, reminder, new, candidates)

    def again(self, turn: Turn, request: Request, fired: Sequence[Reminder], when: Parts) -> None:
        """Sets the latest of the reminders that have fired once more."""
        if problem := self.actions.problem_with(when, turn.message.at):
            ask_for(turn, request, "new", problem)
            return
        for each in fired:
            if each.fired_at == fired[-1].fired_at:
                like = each if each.sender else None
                self.actions.set(turn, NewReminder(each.text, when, each.kind), turn.message.id, like)

    def _read(self, turn: Turn, request: Request) -> bool:
        waiting, described = self._of_its_kind(request), self.described(turn, request)
        if not (described or _names_the_kind(request) or request.chance("reminder.read") > 0.7):
            return False
        if described:
            turn.say("reminders", options=self.actions.numbered(turn, described))
        elif waiting and described is not None:
            turn.say("other_reminders", options=self.actions.numbered(turn, waiting))
        elif waiting:
            turn.say("reminders", options=self.actions.numbered(turn, waiting))
        else:
            turn.say(f"no_{kind_named(request.text) or 'reminder'}s")
        return True

    def _remove(self, turn: Turn, request: Request) -> bool:
        chosen, which = self.meant_by(turn, request), " ".join([*request.things, request.when])
        is_vague, is_named = self.described(turn, request) is None, _names_the_kind(request)
        days = changes.days_in(which, calendar := self.actions.calendar(turn.message))
        is_one = chosen and len(copies_of(chosen[0], chosen)) == len(chosen)
        is_clear = is_one or _means_all(request) or changes.places_in(which)
        if is_clear and any(_is_one_time_of(each, days, request) for each in chosen):
            self._leave_out(turn, chosen, skipping.periods_in(days.day_words, calendar, self.actions.zone))
            return True
        # "Cancel the Thursday reminder", or "alarm off" as it rings, need not mean never again.
        may_be_once = days or (
            is_vague
            and any(each in chosen for each in self.actions.just_fired())
            and kind_named(request.text) == "alarm"
        )
        is_meant = is_named or (not is_vague and request.chance("reminder.") > 0.5)
        if chosen and is_clear and is_meant and not (may_be_once and _any_repeats(chosen)):
            self.actions.drop(turn, chosen)
        elif options := (chosen or self._of_its_kind(request)) * is_named if is_vague else chosen:
            self._ask_before_removing(turn, options)
        elif is_named:
            turn.say("no_such_reminder")
        else:
            return False
        return True

    def _change(self, turn: Turn, request: Request) -> bool:
        request = request if request.new else replace(request, new=request.when, when="")
        request = replace(request, new=changes.new_time_in(request))
        if self._resume(turn, request) or self._snooze(turn, request):
            return True
        chosen = self.meant_by(turn, request)
        is_one = len({each.text for each in chosen}) == 1
        if not (_names_the_kind(request) or (chosen and (request.things or turn.last.reminders))):
            return False
        if not (is_one or (chosen and _means_all(request))):
            self._ask_which(turn, request, chosen)
        elif not request.new and not _SNOOZES.search(fold_aligned(request.text)):
            ask_for(turn, request, "new", "move_to_when", text=chosen[0].text)
        else:
            for candidates in [chosen] if is_one else ([each] for each in chosen):
                self._change_one(turn, request, candidates)
        return True

    def _change_one(self, turn: Turn, request: Request, candidates: Sequence[Reminder]) -> None:
        first, zone = candidates[0], self.actions.zone
        when = read_time(request.new, self.actions.calendar(turn.message))
        shift = changes.shift_in(request.text, request.new, when) if request.new else USUAL_SNOOZE
        if (shift or when) and (once := self._one_time(turn, request, first, when)):
            when = moving.shifted(once, shift, zone) if shift else moving.moved([once], when, zone)[1]
            self._move_once(turn, first, once, when)
        elif shift and not (first.event and when.ahead and not changes.is_comparative(request.new)):
            new = NewReminder(first.text, moving.shifted(first, shift, zone), first.kind)
            self.actions.move(turn, first, new, candidates)
        elif when:
            self.move(turn, candidates, when)
        elif turn.is_off_record:
            turn.say_once("reminder_off_record")
        elif changes.rewords(request.text):
            renamed = [self.actions.swap(turn, each, replace(each, text=request.new)) for each in candidates]
            turn.note(reminders=())
            self.actions.confirm(turn, renamed)
        else:
            ask_for(turn, request, "new", "no_such_time")

    def _one_time(self, turn: Turn, request: Request, repeat: Reminder, new: Parts) -> Reminder | None:
        """Returns one time of a repeat as a reminder of its own, if only that is to move: "today's to 4"."""
        folded = fold_aligned(request.text)
        if not repeat.schedule.repeat or new.repeat or _FOR_GOOD.search(folded):
            return None
        reasons = [each.text for each in turn.requests if each.intent in ("fact", "chatter")]  # "no school today"
        said = " ".join([request.text.replace(request.new, ""), *reasons])
        old = changes.days_in(fold_aligned(said), self.actions.calendar(turn.message))
        if not (_is_one_time_of(repeat, old, request) or new.anchor == "today" or _THIS_ONCE.search(folded)):
            return None
        period = skipping.period_of(Parts(old.day or new.day, old.last_day), "", self.actions.zone)
        due = (period and skipping.due_in(repeat, period, self.actions.zone)) or (None if old else repeat.due)
        return replace(repeat, schedule=Schedule(due, zone=repeat.schedule.zone), due=due) if due else None

    def _move_once(self, turn: Turn, repeat: Reminder, once: Reminder, when: Parts) -> None:
        if problem := self.actions.problem_with(when, turn.message.at):
            turn.say(problem)
        elif self.actions.set(turn, NewReminder(once.text, when, once.kind), once.message_id, once):
            self._leave_out(turn, [repeat], [skipping.next_times(once, 1, self.actions.zone)])

    def _resume(self, turn: Turn, request: Request) -> bool:
        paused = [each for each in self.meant_by(turn, request) if each.schedule.skipped]
        if not (paused and changes.resumes(request.text)):
            return False
        back = [self.actions.swap(turn, each, skipping.resumed(each, self.actions.zone)) for each in paused]
        self.actions.announce(turn, back)
        return True

    def _snooze(self, turn: Turn, request: Request) -> bool:
        """Sets what has just fired once more. A repeat goes on as it was."""
        calendar = self.actions.calendar(turn.message)
        is_a_snooze = _SNOOZES.search(fold_aligned(request.text))
        recent = self.actions.just_fired(now() - AGAIN_WITHIN if is_a_snooze else None)
        named = changes.described_by(" ".join(request.things), recent, calendar, self.actions.zone)
        if not (fired := recent if named is None else named) or (fired[-1].due and not is_a_snooze):
            return False
        is_the_latest_news = self.actions.just_fired(turn.recent.at if turn.recent else None)
        if named is None and self.actions.service.pending(turn.last.reminders) and not is_the_latest_news:
            return False  # "that" is the one just set
        length, when = read_length(request.new), read_time(request.new, calendar)
        if re.fullmatch(r"(?:for |by )?\d\d?", request.new):
            length = timedelta(minutes=int(request.new.split()[-1]))
        self.again(turn, request, fired, Parts(after=length or USUAL_SNOOZE) if length or not request.new else when)
        return True

    def _skip(self, turn: Turn, request: Request) -> bool:
        zone, calendar = self.actions.zone, self.actions.calendar(turn.message)
        words = request.when if turn.answered == "when" else skipping.period_words(request, calendar)
        periods = skipping.periods_in(words, calendar, zone)

        def due_then(reminders: Sequence[Reminder]) -> list[Reminder]:
            return [each for each in reminders if not periods or any(skipping.due_in(each, p, zone) for p in periods)]

        if (chosen := self.described(turn, request)) is None:
            is_all = _means_all(request)
            chosen = due_then(self._of_its_kind(request)) if periods or is_all else []
            if not is_all and len({each.text for each in chosen}) != 1:
                chosen = self.meant_by(turn, request)
        if not chosen or (len({each.text for each in chosen}) > 1 and not _means_all(request)):
            if _names_the_kind(request) or chosen:
                self._ask_which(turn, request, chosen)
            return bool(_names_the_kind(request) or chosen)
        if not periods and (not changes.means_once(words) if words else _PAUSES.search(fold_aligned(request.text))):
            ask_for(turn, request, "when", "skip_until_when")
        elif not (due := due_then(chosen)):
            turn.say("nothing_to_skip", options=self.actions.numbered(turn, chosen))
        elif periods:
            self._leave_out(turn, due, periods)
        else:
            self._leave_out(turn, due[:1], [skipping.next_times(due[0], skipping.count_in(request.text), zone)])
        return True

    def _leave_out(self, turn: Turn, due: Sequence[Reminder], periods: Sequence[skipping.Period]) -> None:
        """A reminder that has no time left is removed."""
        zone, over = self.actions.zone, []
        for place, each in enumerate(due):
            if not (rest := skipping.without(each, periods, zone)).due:
                over.append(each)
                continue
            rest = self.actions.swap(turn, each, rest)
            if place < MOST_LISTED:
                turn.say("reminder_skipped", reminder=self.actions.service.describe(rest, turn.translator))
        if over and turn.prepared and not turn.answered:  # a language model's reading removes nothing unasked
            self._ask_before_removing(turn, over)
        else:
            self.actions.drop(turn, over)

    def _ask_before_removing(self, turn: Turn, options: Sequence[Reminder]) -> None:
        numbered = self.actions.numbered(turn, options)
        if options[1:]:
            turn.say("which_reminder", options=numbered)
        else:
            turn.say("may_i_remove", what=options[0].text, place=turn.translator.say("your_reminder"))
        turn.note(awaits="reminder")

    def _ask_which(self, turn: Turn, request: Request, among: Sequence[Reminder]) -> None:
        if options := among or self._of_its_kind(request):
            ask_for(turn, request, "things", "which_to_change", options=self.actions.numbered(turn, options))
        else:
            turn.say(f"no_{kind_named(request.text) or 'reminder'}s")

    def _of_its_kind(self, request: Request) -> list[Reminder]:
        """Returns the timers or the alarms if the request names those, and otherwise all that is pending."""
        waiting, kind = self.actions.store.reminders.waiting(), kind_named(changes.without_things(request))
        return waiting if kind in (None, "reminder") else [each for each in waiting if each.kind == kind]


def _names_the_kind(request: Request) -> bool:
    """A request that was completed or written for reminders has no other intent, and counts as naming them."""
    is_certain = request.intents == {request.intent: 1.0}
    return bool(is_certain or kind_named(request.text) or _NAMES_THEM.search(fold_aligned(request.text)))


def _means_all(request: Request) -> bool:
    """Whether it says "all", or has a plural as in "clear my alarms"."""
    return changes.means_all(request.text) or bool(_SEVERAL.search(fold_aligned(request.text)))


def _is_one_time_of(reminder: Reminder, days: Parts, request: Request) -> bool:
    """Whether the days pick out some times of a repeat. For one that is only on Mondays, "Monday" may mean them all."""
    if not (days and (rule := reminder.schedule.repeat)) or _FOR_GOOD.search(fold_aligned(request.text)):
        return False
    return days.anchor == "today" or rule.unit == "day" or len(rule.weekdays) > 1


def _any_repeats(reminders: Sequence[Reminder]) -> bool:
    return any(each.schedule.repeat for each in reminders)
