"""Sets, lists and removes reminders in a conversation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta, tzinfo
from itertools import islice

from gateway.chat.turn import Turn
from gateway.inputs import LIMITS
from gateway.language.clauses import sentences
from gateway.language.understanding import MOST_CLAUSES
from gateway.message import Message
from gateway.reminders import asking
from gateway.reminders.asking import Request
from gateway.state.record import Record
from gateway.state.reminders import Reminder
from gateway.when import wording
from gateway.when.parts import Calendar, Parts
from gateway.when.phrases import calendar_at
from gateway.when.schedule import schedules
from layers.contract import LayerError
from layers.fact import digest, now
from layers.words import content_words, stem_keys, text_keys, words

MOST_WAITING, MOST_LISTED = 500, 20
AGAIN_WITHIN = timedelta(hours=12)

_EVERY_ONE = re.compile(r"\b(?:all|every|both|todos|ambos)\b")
_NAMES_NOTHING = frozenset("number numero anymore more longer mas ya last latest ultimo one sobre".split())


@dataclass(frozen=True)
class Reminding:
    record: Record
    zone: tzinfo

    def act(self, turn: Turn, text: str) -> str:
        """Does what the text asks about reminders, and returns the rest of it."""
        try:
            if turn.recent and self._follow_up(turn, turn.recent, text):
                return ""
            earlier = ""
            for sentence in [*islice(sentences(text), MOST_CLAUSES)]:
                if len(sentence) <= LIMITS["fact"] and (rest := self._act_on(turn, sentence, earlier)) is not None:
                    text = text.replace(sentence, rest, 1)
                earlier = sentence
        except LayerError:
            turn.say("reminders_down")
            return "" if text.count(" ") < 3 else text
        return text.strip()

    def _act_on(self, turn: Turn, sentence: str, earlier: str) -> str | None:
        if (which := asking.to_remove(sentence)) is not None:
            return (
                ""
                if self._remove(
                    turn, which, is_named="reminder" in sentence.lower() or "recordatorio" in sentence.lower()
                )
                else None
            )
        if asking.asks_for_list(sentence):
            waiting = self.record.reminders.waiting()
            self._list(turn, "reminders", waiting) if waiting else turn.say("no_reminders")
            return ""
        requests = [*asking.requests_in(sentence, self._calendar(turn.message))]
        for request in requests:
            self._set(turn, request._replace(what=request.what or earlier.rstrip(".!")[: LIMITS["fact"]]), turn.message)
        return (f"{requests[0].rest}." if requests[0].rest else "") if requests else None

    def _follow_up(self, turn: Turn, previous: Message, text: str) -> bool:
        """The time that we asked for, a better one, a choice from a list, or second thoughts."""
        details = previous.details
        if not (details.reminders or details.awaits == "time") or len(text) > 200:
            return False
        if details.awaits == "reminder" and text.strip(" .)#").isdecimal():
            return self._remove(turn, text, is_named=True)
        just_set = [each for each in self.record.reminders.waiting() if details.about and each.id in details.reminders]
        if just_set and asking.takes_it_back(text):
            self._drop(turn, just_set)
            return True
        asked, when = self.record.message(details.about), asking.only_a_time(text, self._calendar(turn.message))
        found = (
            [each for sentence in sentences(asked.text) for each in asking.requests_in(sentence, self._calendar(asked))]
            if asked
            else []
        )
        if not (asked and when and found):
            return False
        request = Request(just_set[-1].text if just_set else found[-1].what, asking.amended(found[-1].when, when))
        if self._set(turn, request, asked):
            self.record.reminders.remove(
                {each.id for each in just_set if each.text == request.what} - {*turn.details.reminders}
            )
        return True

    def _set(self, turn: Turn, request: Request, asked: Message) -> bool:
        if turn.is_off_record:
            turn.say("reminder_off_record")
            return False
        turn.note(about=asked.id)
        text, said_at = request.what or self._last_subject(turn), turn.message.at
        plans = schedules(request.when, said_at, self.zone) if _names_a_time(request.when) else []
        dues = [plan.next_after(said_at, self.zone) for plan in plans]
        if not (dues and all(dues)):
            turn.say("passed" if plans else "no_such_time" if request.when.is_impossible else "when")
            turn.note(awaits="time")
            return False
        waiting = self.record.reminders.waiting()
        if len(waiting) >= MOST_WAITING:
            turn.say("too_many_reminders", count=MOST_WAITING)
            return False
        for plan, due in zip(plans, dues, strict=True):
            key, space = digest(f"{turn.message.id} {text} {plan}"), turn.space
            new = Reminder(key, text, plan, due, asked.id, turn.message.channel, turn.voice.language, space)
            # Asked for twice, it is still one reminder.
            twin = next((each for each in waiting if _gist(each) == _gist(new)), new)
            self.record.reminders.put([new := replace(new, id=twin.id)])
            turn.say("reminder_set", reminder=self._described(turn, new))
            turn.note(reminders=(*turn.details.reminders, new.id))
        return True

    def _last_subject(self, turn: Turn) -> str:
        """What a bare "remind me at 5" is about: the fact just said, or the reminder just given."""
        said = [
            (fact.said_at, fact.text)
            for fact in self.record.get(turn.recent.details.saved[-1:] if turn.recent else ()).values()
        ]
        fired = [(each.fired_at, each.text) for each in self.record.reminders.everything() if each.fired_at]
        moment, text = max([*said, *fired], default=(now(), ""))
        return text if text and now() - moment < AGAIN_WITHIN else turn.voice.say("no_subject")

    def _remove(self, turn: Turn, which: str, *, is_named: bool) -> bool:
        """False if nothing fits and the words may not be about reminders, as in "ugh, don't remind me"."""
        waiting, shown = self.record.reminders.waiting(), turn.recent.details.reminders if turn.recent else ()
        wanted = [word for word in content_words(which) if word not in _NAMES_NOTHING and not _EVERY_ONE.match(word)]
        is_for_all = bool(_EVERY_ONE.search(" ".join(words(which))))
        if len(wanted) == 1 and wanted[0].isdecimal():
            ids = shown if turn.recent and not turn.recent.details.about and shown else [each.id for each in waiting]
            chosen = [each for each in waiting if each.id in ids[int(wanted[0][:9]) - 1 : int(wanted[0][:9])]]
        elif wanted:
            chosen = [
                each
                for each in waiting
                if all(stem_keys(word) & text_keys(self._described(turn, each)) for word in wanted)
            ]
        else:
            chosen = (
                (waiting if is_for_all else [each for each in waiting if each.id in shown] or waiting)
                if is_named or shown
                else []
            )
        if len(chosen) > 1 and not is_for_all:
            self._list(turn, "which_reminder", chosen)
            turn.note(awaits="reminder")
        elif chosen:
            self._drop(turn, chosen)
        elif is_named or wanted:
            turn.say("no_such_reminder")
        return bool(chosen or is_named or wanted)

    def _drop(self, turn: Turn, reminders: Sequence[Reminder]) -> None:
        self.record.reminders.remove(each.id for each in reminders)
        turn.say(
            "reminder_removed", reminders="; ".join(self._described(turn, each) for each in reminders[:MOST_LISTED])
        )

    def _list(self, turn: Turn, phrase: str, reminders: Sequence[Reminder]) -> None:
        shown = reminders[:MOST_LISTED]
        turn.say(phrase, options=" ".join(f"{n}) {self._described(turn, each)}." for n, each in enumerate(shown, 1)))
        turn.note(reminders=tuple(each.id for each in shown))
        if len(reminders) > len(shown):
            turn.say("more_reminders", count=len(reminders) - len(shown))

    def _described(self, turn: Turn, reminder: Reminder) -> str:
        assert reminder.due
        language, schedule = turn.voice.language, reminder.schedule
        when = wording.moment(reminder.due.astimezone(self.zone), language)
        if schedule.repeat:
            until = turn.voice.say("until", day=wording.day(schedule.until, language)) if schedule.until else ""
            when = turn.voice.say("repeating", often=wording.how_often(schedule.repeat, language) + until, next=when)
        return f'"{reminder.text}" {when}'

    def _calendar(self, message: Message) -> Calendar:
        return calendar_at(message.at, self.zone, message.text[: LIMITS["fact"]])


def _names_a_time(when: Parts) -> bool:
    return bool(when.day or when.clocks or when.day_parts or when.after or when.repeat) and not when.is_impossible


def _gist(reminder: Reminder) -> object:
    return words(reminder.text), reminder.due, reminder.schedule.repeat
