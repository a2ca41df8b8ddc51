"""Asks about two facts that may not both be true, and settles them by the answer."""

from dataclasses import dataclass

from gateway.base.inputs import LIMITS
from gateway.base.results import Conflict, Keep
from gateway.chat.facts import say_replaced
from gateway.chat.turn import Turn
from gateway.facts.editing import Conflicts
from gateway.facts.forget_targets import without_secret
from gateway.nlp import commands
from gateway.nlp.messages.verdicts import choice_in, is_a_verdict, verdict_in
from gateway.nlp.parsing.first_person import names
from gateway.store.store import Store
from layers.fact import OWNER, Fact

LONGEST_VERDICT = 300


@dataclass(frozen=True)
class ConflictHandler:
    """Of one person's two facts, it asks whether the older is still true. Of two members', it asks who is right."""

    store: Store
    conflicts: Conflicts

    def ask_if_in_doubt(self, turn: Turn) -> None:
        """Asks about a fact that was just saved or used. A member who may only read the space is not asked."""
        found = (self.conflicts.of(each) for each in (*turn.saved, *turn.used) if each.accepted)
        conflict = next((each for each in found if each and _people(each) != {each.newer.person} - {OWNER}), None)
        if not conflict:
            return
        has_asked = turn.details.by_model and "?" in turn.sentences[0]  # with two questions, "no" is ambiguous
        may_ask = not (has_asked or turn.details.awaits or turn.details.to_forget or turn.is_off_record)
        if _people(conflict) != {OWNER}:
            self._report(turn, conflict, may_ask=may_ask)
        elif may_ask and self.store.sharing.may_write(conflict.newer.space):
            turn.say("still_true", [conflict.older])
            turn.note(awaits="verdict", about=conflict.newer.id)

    def handle_verdict(self, turn: Turn) -> None:
        """Settles two members' conflict by the answer to "who is right?", or by "Ana is right" at any time."""
        text = turn.text
        if not turn.shared or turn.sentences or turn.is_off_record or turn.is_personal:
            return
        if "?" in text or len(text) > LONGEST_VERDICT:
            return
        reply = self.store.last_reply(turn.message.channel, turn.message.thread)  # in any space
        newer = self.store.fact(reply.details.about) if reply and reply.details.awaits == "verdict" else None
        asked = self.conflicts.of(newer) if newer and turn.may_write(newer.space) else None
        asked = asked if asked and len(_people(asked)) > 1 else None
        if asked and (keep := choice_in(text, _options(asked))):
            self._settle(turn, asked, keep)
        elif is_a_verdict(text):
            self._take_verdict(turn, asked)
        turn.is_done = bool(turn.sentences)
        remark, _, end = text.rpartition(",")  # "I checked the box, Ana was right"
        if asked and not turn.is_done and (side := verdict_in(end, _options(asked))):
            self._settle(turn, asked, side.keep)
            turn.text = remark

    def handle_answer(self, turn: Turn) -> None:
        asked = turn.previous.details if turn.previous else None
        if not asked or asked.awaits != "verdict" or turn.sentences or turn.is_off_record:
            return
        newer, text = self.store.fact(asked.about), turn.message.text[: LIMITS["fact"] // 2]
        if not (conflict := newer and self.conflicts.of(newer)):
            return  # it was settled elsewhere meanwhile
        if (is_still_true := commands.yes_or_no(text)) is None:
            return
        if _people(conflict) == {OWNER}:
            self._settle(turn, conflict, "both" if is_still_true else "newer")
        elif turn.may_write(conflict.newer.space):
            _ask_who_is_right(turn, conflict)
        turn.is_done = bool(turn.sentences)

    def _report(self, turn: Turn, conflict: Conflict, *, may_ask: bool) -> None:
        quoted = (*turn.details.saved, *(() if turn.details.by_model else turn.details.mentioned))
        if unquoted := [each for each in (conflict.older, conflict.newer) if each.id not in quoted]:
            turn.say("answer", [*map(without_secret, unquoted)])
        if may_ask and self.store.sharing.may_write(conflict.newer.space):
            _ask_who_is_right(turn, conflict)
        else:
            turn.say("not_settled")

    def _take_verdict(self, turn: Turn, asked: Conflict | None) -> None:
        """It asks unless the conflict is clear: it was asked about, its value is repeated, or the member concedes."""
        disputes = [each for space in turn.shared for each in self.conflicts.open(space) if len(_people(each)) > 1]
        found = {each: verdict for each in disputes if (verdict := verdict_in(turn.text, _options(each)))}
        # Alone, "my mistake" may be about anything.
        named = [each for each in found if any(names(turn.text, name) for name in _people(each) - {OWNER})]
        meant = [each for each in found if each == asked] or [each for each in found if found[each].repeats_it]
        if not (options := meant or named):
            return
        conflict = max(options, key=lambda each: each.newer.said_at)
        concedes = OWNER in _people(conflict) - {_options(conflict)[found[conflict].keep].person}
        if len(options) == 1 and (meant or concedes) and turn.may_write(conflict.newer.space):
            self._settle(turn, conflict, found[conflict].keep)
        else:
            self._report(turn, conflict, may_ask=True)

    def _settle(self, turn: Turn, conflict: Conflict, keep: Keep) -> None:
        settled = self.conflicts.settle(conflict.newer.id, keep)
        turn.actions.append("memory.change")
        if settled.replaced:
            say_replaced(turn, settled)
        else:
            turn.say("both_true")


def _people(conflict: Conflict) -> set[str]:
    return {conflict.older.person, conflict.newer.person}


def _ask_who_is_right(turn: Turn, conflict: Conflict) -> None:
    *one, other = sorted(_people(conflict) - {OWNER})
    turn.say("who_is_right" if one else "are_you_right", one="".join(one), other=other)
    turn.note(awaits="verdict", about=conflict.newer.id)


def _options(conflict: Conflict) -> dict[Keep, Fact]:
    return {"older": conflict.older, "newer": conflict.newer}
