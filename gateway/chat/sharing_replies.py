"""Words who can see what a reply saved or changed."""

from collections.abc import Iterable, Sequence

from gateway.chat.turn import Turn
from gateway.facts.forget_targets import without_secret
from gateway.store.store import Store

MOST_NAMES, MOST_QUOTED = 6, 12


def say_who_can_see(turn: Turn, store: Store) -> None:
    """Ends a reply that changed a shared space with its members' names, once for each space."""
    did = turn.details
    ids = (*did.saved, *did.replaced, *did.states_before, *did.moved)
    is_about_them = did.undid or (did.space in turn.shared and "memory.add" in turn.actions)  # it may repeat a fact
    facts = [*store.get(dict.fromkeys([*ids, *(did.mentioned if is_about_them else ())])).values()]
    spaces = [name for name in dict.fromkeys(each.space for each in facts) if turn.may_write(name)]
    is_mixed = len(spaces) > 1 or bool(turn.used or did.reminders)
    for name in (each for each in spaces if each in turn.shared and turn.shared[each].others):
        own = [without_secret(each) for each in facts if each.space == name and each.current][:MOST_QUOTED]
        others = turn.shared[name].others
        phrase = "seen_by_these" if own and is_mixed else "seen_by" if own else "change_seen_by"
        turn.say(phrase, own if is_mixed else (), names=names_of(turn, others), count=len(others), space=name)
        turn.actions += ["share"] * any(f.id in did.saved or did.states_before.get(f.id) == "gone" for f in own)
    is_kept = any(each.current and each.space not in turn.shared for each in facts) and not did.undid
    if is_kept and (read_only := [each for each in (did.space, turn.space) if not turn.may_write(each)]):
        turn.say_once("kept_as_reader", space=read_only[0])
    if is_kept and turn.is_personal and not did.moved and len(spaces) == 1:
        turn.say("seen_by_nobody")


def say_read_only(turn: Turn, spaces: Iterable[str]) -> None:
    turn.say_once("read_only", space=", ".join(dict.fromkeys(spaces)))


def names_of(turn: Turn, names: Sequence[str]) -> str:
    """Returns "Ana and Luis", or the first few names and a count of the rest."""
    if names[MOST_NAMES:]:
        names = [*names[: MOST_NAMES - 1], turn.translator.say("other_members", count=len(names) - MOST_NAMES + 1)]
    return turn.translator.say("last_name", names=", ".join(names[:-1]), last=names[-1]) if names[1:] else names[0]
