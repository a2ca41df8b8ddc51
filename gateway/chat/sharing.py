"""Shares what is already saved, stops sharing it, and answers who can see it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from gateway.base.message import Details
from gateway.base.policy import policy_of
from gateway.chat.codes import SPENT, is_right_code, new_code
from gateway.chat.facts import say_replaced
from gateway.chat.list_replies import title
from gateway.chat.sharing_replies import MOST_QUOTED, names_of, say_read_only
from gateway.chat.turn import Turn
from gateway.core import Core
from gateway.facts.audiences import Audience, Audiences, Choice
from gateway.facts.forget_matching import Matcher
from gateway.facts.forget_targets import without_secret
from gateway.nlp import commands
from gateway.nlp.lists import names
from gateway.nlp.messages.audiences import Part
from gateway.nlp.messages.replies import chosen_in, is_only_an_ok
from layers.fact import DEFAULT_SPACE, OWNER, Fact, new_id
from layers.words import words

MOST_OPTIONS = 6


@dataclass(frozen=True)
class SharingHandler:
    """It asks unless both the facts and the audience are clear. Where a sender can be forged, it asks for a code."""

    core: Core
    audiences: Audiences
    matcher: Matcher

    def serve(self, turn: Turn, part: Part) -> bool:
        """Returns False if the words are about something else after all: "who can see the doctor on Monday?"."""
        said = len(turn.sentences)
        if part.kind == "what_is_shared":
            self._say_what_is_shared(turn, part)
        elif part.kind == "who_sees":
            self._say_who_sees(turn, part)
        elif part.kind == "unshare":
            self._serve_withdrawal(turn, part)
        elif turn.last.awaits != "detail":  # "tell Ana" may answer "remind you of what?"
            self._serve_sharing(turn, part)
        if is_served := bool(turn.sentences[said:]):
            turn.actions.append({"share": "share", "unshare": "share.stop"}.get(part.kind, "share.read"))
            turn.only_asks = not said or turn.only_asks
            turn.note(is_withheld=True)
        return is_served

    def handle_answer(self, turn: Turn) -> bool:
        """Handles a choice of facts or of an audience, or a code, which gets one guess. Returns whether it was one."""
        asked, answer = turn.last, turn.text.strip(" .)#")
        if not (turn.recent and asked.to_share) or len(answer) > 100 or turn.is_off_record:
            return False
        facts = [each for each in self.core.store.get(asked.to_share).values() if each.current]
        options = [*filter(None, map(self.audiences.by_key, asked.share_with))]
        if len(facts) != len(asked.to_share) or len(options) != len(asked.share_with):
            return False  # something has changed since the question
        facts.sort(key=lambda each: asked.to_share.index(each.id))
        if asked.code and answer.isdecimal():
            turn.note(code=SPENT)
            if is_right_code(answer, turn.recent):
                self._move(turn, facts, options[0])
            else:
                turn.say("wrong_sharing_code")
        elif not asked.code:
            self._take_choice(turn, asked, facts, options)
        turn.only_asks = bool(turn.sentences)
        turn.actions += ["share" if options else "share.stop"] * turn.only_asks
        return turn.only_asks

    def offer_update(self, turn: Turn) -> None:
        """Asks whether to share a new personal fact that disagrees with a shared one, which the others still get."""
        did = turn.details
        if (
            not turn.shared
            or turn.is_personal
            or did.awaits
            or did.to_forget
            or (did.by_model and "?" in turn.sentences[0])
        ):
            return
        for fact in (each for each in turn.saved[:MOST_OPTIONS] if each.space == DEFAULT_SPACE):
            if shared := next(iter(self.core.saver.disagreeing_elsewhere(fact)), None):
                turn.say("still_shared", [without_secret(shared)], space=shared.space)
                if turn.may_write(shared.space) and (audience := self.audiences.by_key(shared.space)):
                    self._ask_for_audience(turn, [fact.id], [audience])
                return

    def is_hidden(self, part: Part, choice: Choice) -> bool:
        """Whether the message also asks that someone in the audience does not see it."""
        if not part.not_for:
            return part.not_for == ""
        hidden_from = {name for each in self.audiences.named(part.not_for).options for name in each.names}
        return not hidden_from or any(hidden_from.intersection(each.names) for each in choice.options)

    def explain(self, turn: Turn, part: Part, choice: Choice, kept: Sequence[str]) -> None:
        """Says why nothing was shared, and asks which space is meant if there is something to share with it."""
        options = [each for each in choice.options if turn.may_write(each.space)][:MOST_OPTIONS]
        if not choice.options:
            turn.say("no_such_audience", audience=part.audience.removeprefix("a "))
        elif options and kept and not turn.details.awaits:
            self._ask_for_audience(turn, kept, options)
        elif kept and not options:
            say_read_only(turn, (each.space for each in choice.options))

    def undo(self, turn: Turn, change: Details) -> None:
        """Moves facts back. By a channel that can be forged, it shares nothing again."""
        for fact in self.core.store.get(change.moved).values():
            space = change.moved[fact.id]
            if not fact.current or fact.space == space or fact.person != OWNER:
                continue
            if space in turn.shared and (_is_forgeable(turn) or not turn.may_write(space)):
                turn.say_once("not_shared_again")
            else:
                moved = self.core.editor.move(fact.id, space).fact
                turn.say("shared" if space in turn.shared else "withdrawn", [without_secret(moved)])

    def _serve_sharing(self, turn: Turn, part: Part) -> None:
        (facts, is_sure), choice = self._meant(turn, part.text), self.audiences.named(part.audience)
        own = [each for each in facts if each.person == OWNER]
        if self.is_hidden(part, choice) or turn.is_off_record:
            turn.say("shared_nothing")
        elif not facts:
            turn.say("nothing_to_share")
        elif not own:
            turn.say("not_yours", [without_secret(facts[0])], name=facts[0].person)
        elif choice.options and not is_sure:
            self._ask_for_facts(turn, own, choice)
        elif choice.is_sure and part.is_plain:
            self._share(turn, own, choice.options[0])
        else:
            self.explain(turn, part, choice, [each.id for each in own])

    def _serve_withdrawal(self, turn: Turn, part: Part) -> None:
        facts, is_sure = self._meant(turn, part.text, among_shared=True)
        hidden_from = {name for each in self.audiences.named(part.audience).options for name in each.names}
        shared = [each for each in facts if each.space in turn.shared]
        shared = [f for f in shared if not part.audience or not hidden_from.isdisjoint(turn.shared[f.space].others)]
        own = [each for each in shared if each.person == OWNER]
        if own and is_sure:
            self._withdraw(turn, own)
        elif own:
            self._ask_for_facts(turn, own, Choice())
        elif shared:
            turn.say("not_yours", [without_secret(shared[0])], name=shared[0].person)
        elif facts:
            self._say_audiences(turn, facts)
        elif not part.text or {"sharing", "unshare", "compartir"}.intersection(words(part.wording)):
            turn.say("nothing_shared")

    def _meant(self, turn: Turn, description: str, *, among_shared: bool = False) -> tuple[list[Fact], bool]:
        """Returns the facts that "that" or a description may mean, and whether all of them are surely meant."""
        store = self.core.store
        if not description:
            reply = store.last_reply(turn.message.channel, turn.message.thread)  # in any space
            last = reply.details if reply else Details()
            ids = last.saved or (*last.moved,) or last.used or last.mentioned
            facts = [each for each in store.get(ids).values() if each.current and each.is_shareable]
            is_one = len(facts) == 1 or bool(last.moved) or (bool(last.states_before) and not last.saved)
            return facts, among_shared or (is_one and bool(turn.recent) and not last.by_model)
        if entries := self._list(description):
            return entries, True
        match = self.matcher.match(description, None)
        stored = store.get([each.fact.id for each in match.targets])
        facts = [fact for each in match.targets if (fact := stored.get(each.fact.id)) and fact.current]
        facts = [each for each in facts if each.is_shareable]
        if among_shared:  # nothing is lost by withdrawing the only shared fact that has the words
            named = [each for each in self.matcher.named(description, None) if each in facts]
            if len({each.text for each in named if each.space in turn.shared}) == 1:
                return named, True
        return facts, match.is_sure and not any(each.places for each in match.targets)

    def _list(self, description: str) -> list[Fact]:
        """Returns the open entries of the list that "my shopping list" names."""
        lists = self.core.lists.by_list(None) if names.says_list(description) else {}
        if not (name := names.existing(names.cleaned(description), [own for _, own in lists])):
            return []
        entries = (e for (_, own), found in lists.items() if names.list_key(own) == names.list_key(name) for e in found)
        return [*{each.fact.id: each.fact for each in entries if each.state == "open"}.values()]

    def _take_choice(self, turn: Turn, asked: Details, facts: Sequence[Fact], options: Sequence[Audience]) -> None:
        is_of_audience = asked.awaits == "audience"
        wordings = [" ".join([o.space, *o.names]) for o in options] if is_of_audience else [each.text for each in facts]
        is_a_yes = len(wordings) == 1 and bool(commands.yes_or_no(turn.text))
        try:
            chosen = None if is_only_an_ok(turn.text) else chosen_in(turn.text, wordings, yes_means_all=is_a_yes)
        except ValueError:
            chosen = None
            if is_of_audience:
                self._ask_for_audience(turn, asked.to_share, options)
            else:
                self._ask_for_facts(turn, facts, Choice(options, asked.awaits == "sharing"))
        if chosen == []:
            turn.say("request_dropped")
        elif chosen and is_of_audience:
            if chosen[1:]:
                self._ask_for_audience(turn, asked.to_share, options)
            else:
                self._share(turn, facts, options[chosen[0]])
        elif chosen and not options:
            self._withdraw(turn, [facts[at] for at in chosen])
        elif chosen and asked.awaits == "sharing":
            self._share(turn, [facts[at] for at in chosen], options[0])
        elif chosen:
            self._ask_for_audience(turn, [facts[at].id for at in chosen], options)

    def _ask_for_facts(self, turn: Turn, facts: Sequence[Fact], choice: Choice) -> None:
        facts, (options, is_sure) = facts[:MOST_OPTIONS], choice
        listed = _numbered([turn.translator.quoted([without_secret(each)]) for each in facts])
        turn.say("share_which" if options else "withdraw_which", options=listed, count=len(facts))
        turn.add_ids(mentioned=(ids := tuple(each.id for each in facts)))
        turn.note(awaits="sharing" if is_sure else "choice", to_share=ids, share_with=(*(o.key for o in options),))

    def _ask_for_audience(self, turn: Turn, ids: Sequence[str], options: Sequence[Audience]) -> None:
        listed = _numbered([f"{names_of(turn, each.names)} ({each.space})".removesuffix(" ()") for each in options])
        turn.say("share_where", options=listed, count=len(options))
        turn.note(awaits="audience", to_share=(*ids,), share_with=(*(each.key for each in options),))

    def _share(self, turn: Turn, facts: Sequence[Fact], audience: Audience) -> None:
        new = [f for f in facts if f.space not in turn.shared or {*audience.names} - {*turn.shared[f.space].others}]
        if not new:
            self._say_audiences(turn, facts)
        elif not turn.may_write(audience.space):
            say_read_only(turn, [audience.space])
        elif _is_forgeable(turn):
            shown, code = [*map(without_secret, new[:MOST_QUOTED])], new_code()
            turn.say("sharing_code", shown, names=names_of(turn, audience.names), code=code)
            turn.note(to_share=(*(each.id for each in new),), share_with=(audience.key,), code=code)
        else:
            self._move(turn, new, audience)

    def _move(self, turn: Turn, facts: Sequence[Fact], audience: Audience) -> None:
        """A fact that is in another shared space is copied, so that its readers keep it."""
        space, shared = self.audiences.space_for(audience), list[Fact]()
        turn.shared = {each.name: each for each in self.core.spaces.all()}
        if not turn.may_write(space):
            say_read_only(turn, [space])
            return
        listed = {(each.list_name, each.text.casefold()): each.fact for each in self.core.lists.entries(space)}
        for fact in facts:
            if (same := listed.get((fact.list_name, fact.text.casefold()))) and not same.is_ticked:
                turn.say("duplicate", [same])
                continue
            if fact.space in turn.shared:
                copy = replace(fact, id=new_id(), space=DEFAULT_SPACE, doubts=None)
                self.core.saver.commit([copy])
            saved = self.core.editor.move(copy.id if fact.space in turn.shared else fact.id, space)
            if saved.outcome == "duplicate" or not saved.fact.current:
                turn.say("duplicate" if saved.fact.current else "late", [without_secret(saved.fact)])
                continue
            if saved.replaced:
                say_replaced(turn, saved)
            else:
                shared.append(saved.fact)
            turn.saved.append(saved.fact)
            if fact.space in turn.shared:
                turn.add_ids(saved=[saved.fact.id])
            else:
                turn.note(moved=turn.details.moved | {fact.id: fact.space})
        if shared:
            turn.say("shared", [*map(without_secret, shared[:MOST_QUOTED])])

    def _withdraw(self, turn: Turn, facts: Sequence[Fact]) -> None:
        texts = {(each.text, each.list_name) for each in facts}
        withdrawn = dict[tuple[str, str], Fact]()
        for fact in (each for each in self._mine(turn.shared) if (each.text, each.list_name) in texts):
            moved = self.core.editor.move(fact.id, DEFAULT_SPACE).fact
            if (first := withdrawn.setdefault((fact.text, fact.list_name), moved)) is moved:
                turn.note(moved=turn.details.moved | {fact.id: fact.space})
            else:  # it was shared with two audiences
                self.core.saver.commit([replace(moved, retired="duplicate", successor=first.id)])
        turn.say("withdrawn", [*map(without_secret, withdrawn.values())][:MOST_QUOTED])

    def _say_who_sees(self, turn: Turn, part: Part) -> None:
        named = self.audiences.named(part.text) if part.text else Choice()
        if named.is_sure and (space := named.options[0].space):
            members = named.options[0].names
            turn.say("seen_by", names=names_of(turn, members), count=len(members), space=space)
        elif entries := self._list(part.text):
            for space in dict.fromkeys(each.space for each in entries):
                others = turn.shared[space].others if space in turn.shared else []
                name = title(turn, entries[0].list_name or names.TASKS, space)
                seen_by = names_of(turn, others) if others else ""
                turn.say("list_seen_by" if others else "list_seen_by_you", list=name, names=seen_by, count=len(others))
        elif facts := self._meant(turn, part.text)[0]:
            self._say_audiences(turn, facts)
        elif not part.text or names.says_list(part.text):
            turn.say("private_by_default")

    def _say_audiences(self, turn: Turn, facts: Sequence[Fact]) -> None:
        for space in dict.fromkeys(each.space for each in facts):
            shown = [without_secret(each) for each in facts if each.space == space][:MOST_QUOTED]
            if others := space in turn.shared and turn.shared[space].others:
                turn.say("seen_by_these", shown, names=names_of(turn, others), count=len(others), space=space)
            else:
                turn.say("seen_by_you", shown)

    def _say_what_is_shared(self, turn: Turn, part: Part) -> None:
        named = {name for each in self.audiences.named(part.audience).options for name in each.names}
        spaces = [n for n, view in turn.shared.items() if not part.audience or named.intersection(view.others)]
        mine = sorted(self._mine(spaces), key=lambda each: (not each.list_name, each.said_at), reverse=True)
        self._say_audiences(turn, mine[:MOST_QUOTED])
        if not mine:
            turn.say("nothing_shared")
        elif mine[MOST_QUOTED:]:
            turn.say("list_more", count=len(mine) - MOST_QUOTED)

    def _mine(self, spaces: Collection[str]) -> list[Fact]:
        facts = (each for each in self.core.store.everything().values() if each.space in spaces and each.current)
        return [each for each in facts if each.person == OWNER and each.is_shareable]


def _is_forgeable(turn: Turn) -> bool:
    return policy_of(turn.message.channel).is_forgeable


def _numbered(options: Sequence[str]) -> str:
    return " ".join(f"{number}) {each}" for number, each in enumerate(options, 1)) if options[1:] else options[0]
