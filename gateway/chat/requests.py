"""Requests that take something back: forget, and undo."""

import hmac
import re
import secrets
from collections.abc import Sequence
from datetime import timedelta

from gateway.chat.recollection import Recollection
from gateway.chat.turn import Turn
from gateway.editing import Editor
from gateway.forgetting import Forgetter
from gateway.language.scrubbing import without_titles
from gateway.language.understanding import understand
from gateway.message import Details, Message
from gateway.state.record import Record
from gateway.sync.keeper import Keeper
from gateway.voice import quoted
from layers.fact import Fact, now

SPOOFABLE_CHANNELS = ("sms",)
CONFIRM_WITHIN = timedelta(minutes=15)
MOST_OPTIONS, CODE_DIGITS = 5, 6

_SEVERAL_THINGS = re.compile(r"(?:,| and| y) (?=(?:my|our|the|mi|el|la) )", re.IGNORECASE)


class Requests:
    def __init__(
        self, record: Record, keeper: Keeper, editor: Editor, forgetter: Forgetter, recollection: Recollection
    ) -> None:
        self._recollection = recollection
        self._record, self._keeper, self._editor, self._forgetter = record, keeper, editor, forgetter

    def forget(self, turn: Turn, descriptions: Sequence[str]) -> None:
        matches = [facts for description in descriptions for facts in self._match(turn, description)]
        if plain := {facts[0].id: facts[0] for facts in matches if len(facts) == 1}:
            self._forget_or_ask_for_code(turn, [*plain.values()])
            if any(len(facts) != 1 for facts in matches):
                turn.say("partly")
        elif facts := next(filter(None, matches), [])[:MOST_OPTIONS]:
            options = " ".join(f"{number}) {quoted([fact])}" for number, fact in enumerate(facts, 1))
            turn.say("which", facts, options=options)
            turn.note(to_forget=tuple(fact.id for fact in facts))
        else:
            turn.say("no_match")
            if any(self._recollection.mentions(turn, each) if each else turn.last.quoted for each in descriptions):
                turn.say("only_archived")

    def confirm(self, turn: Turn) -> bool:
        """Whether the message answered our question. A code gets one guess."""
        answer, asked = turn.message.text.strip(" .)#"), turn.previous
        if len(answer) == CODE_DIGITS and not (asked and asked.details.to_forget):
            asked = next((each for each in self._latest_replies(turn, 20) if each.details.code), None)
            asked = asked if asked and now() - asked.at <= 4 * CONFIRM_WITHIN else None
        if not (asked and answer.isdecimal() and len(answer) < 10):
            return False
        ids = asked.details.to_forget if now() - asked.at <= CONFIRM_WITHIN else ()
        if asked.details.code and (asked.details.to_forget or len(answer) == CODE_DIGITS):
            is_right = ids and hmac.compare_digest(answer.encode(), asked.details.code.encode())
            if is_right:
                self._forget(turn, ids)
            else:
                turn.say("wrong_code")
            turn.note(code="spent")
        elif asked.details.to_forget:
            chosen = [*self._record.get(ids[int(answer) - 1 : int(answer)]).values()]
            if chosen:
                self._forget_or_ask_for_code(turn, chosen)
            else:
                turn.say("no_match")
        return bool(turn.sentences)

    def undo(self, turn: Turn) -> None:
        """Takes back the last save in this thread. Nothing is deleted: the fact goes to history."""
        last = self._last_change(turn)
        with self._keeper.exclusive():
            facts = self._record.get([*last.saved, *last.replaced]) if last else {}
            taken_back = [fact for fact in facts.values() if last and fact.id in last.saved and fact.current]
            # After the owner settled a doubt there is nothing to take back, only something to restore.
            undone = {each.id for each in taken_back} if last and last.saved else {*last.mentioned} if last else set()
            taken_back, restored = self._editor.take_back(taken_back, [*facts.values()], undone)
        if not (taken_back or restored):
            turn.say("nothing_to_undo")
        if taken_back:
            turn.say("undone", taken_back)
        if restored:
            turn.say("restored", restored)

    def _last_change(self, turn: Turn) -> Details | None:
        """The last reply in the thread, passing over small talk."""
        replies = (each.details for each in self._latest_replies(turn, 6))
        busy = (each for each in replies if each.saved or each.mentioned or each.about)
        return next(busy, turn.previous.details if turn.previous else None)

    def _latest_replies(self, turn: Turn, among: int) -> list[Message]:
        """In this thread, the newest first."""
        said, latest = (turn.message.channel, turn.message.thread, "assistant"), self._record.latest_messages(among)
        return [each for each in reversed(latest) if (each.channel, each.thread, each.speaker) == said]

    def _match(self, turn: Turn, description: str) -> list[list[Fact]]:
        """The matches for each thing that the description names."""
        if not description:
            last = turn.previous.details if turn.previous else None
            return [[*self._record.get(last.saved or last.mentioned).values()] if last else []]
        whole = self._forgetter.match(description, turn.message.space)
        parts = [] if whole else _SEVERAL_THINGS.split(description)[:MOST_OPTIONS]
        return [self._forgetter.match(part, turn.message.space) for part in parts] if len(parts) > 1 else [whole]

    def _forget_or_ask_for_code(self, turn: Turn, facts: Sequence[Fact]) -> None:
        ids = tuple(fact.id for fact in facts)
        if turn.message.channel in SPOOFABLE_CHANNELS:
            # The reply goes to the real number, so someone who only borrowed it never sees the code.
            code = "".join(secrets.choice("123456789") for _ in range(CODE_DIGITS))
            turn.say("code", facts, code=code)
            turn.note(to_forget=ids, code=code)
        else:
            self._forget(turn, ids)

    def _forget(self, turn: Turn, ids: Sequence[str]) -> None:
        asking = [each for each in self._latest_replies(turn, 20) if {*ids} & {*each.details.to_forget}]
        if not (facts := self._forgetter.forget(ids).facts):
            turn.say("no_match")
            return
        # "Forget that I take lithium" gives it away as well as the fact did.
        for request in (turn.message, *filter(None, (self._record.message(each.question_id) for each in asking))):
            self._forgetter.blank(request.id, [*filter(None, understand(request.text, None).forget)])
        turn.say("forgotten", count=turn.voice.say("one_fact" if len(facts) == 1 else "facts", count=len(facts)))
        if any(self._recollection.mentions(turn, without_titles(fact.text)) for fact in facts):
            turn.say("only_archived")
