"""Asks about two facts that may not both be true, and settles them by the answer."""

from dataclasses import dataclass

from gateway.base.inputs import LIMITS
from gateway.base.results import Conflict, Keep
from gateway.chat.facts import say_replaced
from gateway.chat.turn import Turn
from gateway.facts.editing import Conflicts
from gateway.facts.forget_targets import without_secret
from gateway.nlp import commands, locales
from gateway.nlp.parsing.statement import parse
from gateway.store.store import Store
from layers.fact import OWNER, Fact
from layers.words import words

_MINE, _IS_RIGHT = locales.words("replies.mine"), locales.words("replies.is_right")
_BOTH = locales.words("replies.both")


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
        may_ask = may_ask and self.store.sharing.may_write(conflict.newer.space)
        if _people(conflict) != {OWNER}:
            quoted = (*turn.details.saved, *(() if turn.details.by_model else turn.details.mentioned))
            if unquoted := [each for each in (conflict.older, conflict.newer) if each.id not in quoted]:
                turn.say("answer", [*map(without_secret, unquoted)])
            if may_ask:
                _ask_who_is_right(turn, conflict)
            else:
                turn.say("not_settled")
        elif may_ask:
            turn.say("still_true", [conflict.older])
            turn.note(awaits="verdict", about=conflict.newer.id)

    def handle_answer(self, turn: Turn) -> None:
        asked = turn.previous.details if turn.previous else None
        if not asked or asked.awaits != "verdict" or turn.sentences or turn.is_off_record:
            return
        newer, text = self.store.fact(asked.about), turn.message.text[: LIMITS["fact"] // 2]
        if not (conflict := newer and self.conflicts.of(newer)):
            return  # it was settled elsewhere meanwhile
        if _people(conflict) != {OWNER}:
            self._handle_choice(turn, conflict, text)
        elif (is_still_true := commands.yes_or_no(text)) is not None:
            self._settle(turn, conflict, "both" if is_still_true else "newer")
        turn.is_done = bool(turn.sentences)

    def _handle_choice(self, turn: Turn, conflict: Conflict, text: str) -> None:
        if "?" in text or not self.store.sharing.may_write(conflict.newer.space):
            return
        if keep := _choice_in(text, conflict):
            self._settle(turn, conflict, keep)
        elif commands.yes_or_no(text) is not None:
            _ask_who_is_right(turn, conflict)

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


def _choice_in(answer: str, conflict: Conflict) -> Keep | None:
    """Reads "Ana is right", "mine", "both", or a word that only one of the facts has, such as "Tuesday"."""
    said = {*words(answer)} - _IS_RIGHT
    if said and said <= _BOTH:
        return "both"
    options: dict[Keep, Fact] = {"older": conflict.older, "newer": conflict.newer}
    authors = {keep: _MINE if fact.person == OWNER else {*words(fact.person)} for keep, fact in options.items()}
    rest = parse(" ".join(said))
    chosen = [keep for keep, author in authors.items() if said <= author] or [
        keep for keep, fact in options.items() if len(said) == 1 and all(map(parse(fact.text).has, rest.content))
    ]
    return chosen[0] if len(chosen) == 1 else None
