"""Tells a member when another member disputes, changes or forgets one of their shared facts, or shares a space."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace

from gateway.base.message import Details, Message
from gateway.base.translator import Translator
from gateway.store.pulling import Change, Incoming
from gateway.store.reminders import QUEUE
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import OWNER, Fact, new_id

MOST_QUOTED = 3

Pair = tuple[Fact, Fact | None]  # the member's fact, and the other member's that opposes it or took its place


@dataclass(frozen=True)
class Notices:
    """A notice about a fact is delivered as a reminder is. One about a space only appears in the chat."""

    store: Store

    def write(self, incoming: Incoming) -> None:
        by_phrase: dict[tuple[str, str], list[Pair]] = defaultdict(list)
        for change in incoming.changes:
            if found := self._event_in(change):
                by_phrase[found[0], change.by].append(found[1])
        if not (by_phrase or incoming.new_spaces):
            return
        translator = Translator(self.store.latest_language())
        for name in incoming.new_spaces:
            self._store(self._about_a_space(name, translator), translator, [])
        for (phrase, name), pairs in by_phrase.items():
            quoted = [] if phrase == "notice_forgot" else [each for each in pairs if _may_quote(each)][:MOST_QUOTED]
            said = [translator.say(phrase, name=name, old=old.text, new=new and new.text) for old, new in quoted]
            if others := len(pairs) - len(quoted):
                counted = phrase if phrase == "notice_forgot" else "notice_more"
                said.append(translator.say(counted, name=name, count=others))
            notice = self._store(" ".join(said), translator, [fact for pair in quoted for fact in pair if fact])
            with suppress(LayerError):
                self.store.outbox.add(QUEUE, [notice.id])

    def _event_in(self, change: Change) -> tuple[str, Pair] | None:
        """Returns the phrase for a change that the member must hear of. Lists and finished tasks need none."""
        before, after, _ = change
        is_new_doubt = after and after.current and after.doubts != (before and before.doubts)
        if after and is_new_doubt and (doubted := self.store.fact(after.doubts)) and _is_own(doubted):
            return "notice_disputed", (doubted, after)
        if not (before and _is_own(before)):
            return None
        if not after:
            return "notice_forgot", (before, None)
        if after.retired in (None, "done", "expired", "duplicate"):
            return ("notice_changed", (before, after)) if after.person != OWNER else None
        successor = self.store.fact(after.successor)
        return "notice_changed" if successor else "notice_removed", (before, successor)

    def _about_a_space(self, name: str, translator: Translator) -> str:
        if not (space := self.store.sharing.view(name)):
            return ""
        creator = next(each.name for each in (*space.writers, *space.readers) if each.id == space.creator)
        said = translator.say("notice_space" if space.may_write else "notice_space_to_read", name=creator, space=name)
        renamed = translator.say("notice_renamed", space=space.given_name)
        return said if name == space.given_name else f"{said} {renamed}"

    def _store(self, text: str, translator: Translator, quoted: list[Fact]) -> Message:
        """A notice has its own thread, so that it is never taken for the last reply."""
        details = Details(language=translator.language, mentioned=tuple(fact.id for fact in quoted))
        notice = Message("web", text, f"notice:{new_id()}", "notices", None, "assistant", answered=True)
        self.store.write_messages([replace(notice, details=details)] if text else [])
        return notice


def _is_own(fact: Fact) -> bool:
    return fact.current and fact.person == OWNER and not fact.list_name


def _may_quote(pair: Pair) -> bool:
    """A notice may go by SMS or mail, which the member did not ask a private fact to be sent by."""
    return not any(fact.private for fact in pair if fact)
