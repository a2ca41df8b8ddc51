"""Runs each part of a member's message in the space that its words choose, and says who can see the result."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from gateway.base.errors import NoSuchFactError, NoSuchSpaceError
from gateway.base.inputs import LIMITS
from gateway.chat.facts import FactHandler
from gateway.chat.sharing import SharingHandler
from gateway.chat.sharing_replies import say_read_only, say_who_can_see
from gateway.chat.turn import Turn
from gateway.core import Core
from gateway.facts.audiences import Audience, Audiences, Choice
from gateway.nlp import commands
from gateway.nlp.lists.names import SHOPPING, TASKS, cleaned, existing, list_key
from gateway.nlp.messages.audiences import AudienceReader, Part
from gateway.nlp.messages.understanding import Draft, Understanding
from layers.fact import DEFAULT_SPACE
from layers.words import words

Handler = Callable[[Turn], None]


@dataclass(frozen=True)
class AudienceRouter:
    """Only the words that were given an audience reach a shared space. No language model reads those."""

    core: Core
    audiences: Audiences
    sharing: SharingHandler
    facts: FactHandler
    for_places: Sequence[Handler]  # those that serve "the household list" and "the family calendar"
    for_telling: Sequence[Handler]  # those that serve the words after "tell the family"

    def act(self, turn: Turn, handlers: Sequence[Handler]) -> None:
        others, message = self.audiences.others(), turn.message
        if not (others or self.core.store.sharing.spaces()):
            run(turn, handlers)
            return
        turn.shared = {each.name: each for each in self.core.spaces.all()}
        if not self.sharing.handle_answer(turn):
            members, spaces = _words_of(each.name for each in others), _words_of(turn.shared)
            self._serve(turn, AudienceReader(members, spaces, turn.nlp).parts(turn.text), handlers)
        turn.message = message
        say_who_can_see(turn, self.core.store)

    def _serve(self, turn: Turn, parts: Sequence[Part], handlers: Sequence[Handler]) -> None:
        if parts and turn.space in turn.shared:  # else a model could take facts from it for this space later
            turn.note(is_withheld=True)
        for part in parts:
            if self._serve_part(turn, part):
                turn.text = turn.text.replace(part.wording, "\n", 1).strip()
        turn.is_personal = any(each.not_for is not None and each.wording in turn.text for each in parts)
        if turn.is_personal and turn.space in turn.shared:
            turn.message = replace(turn.message, space=None)
        for part in (each for each in parts if each.kind == "own" and each.text):
            if not commands.in_private(part.wording)[1]:  # those words also make a fact private
                turn.text = turn.text.replace(part.wording, _to_be_kept(turn, part.text), 1)
        if not (turn.sentences or turn.is_personal):
            run(turn, handlers)
        elif words(turn.text):
            rest = replace(_part_of(turn, turn.text, turn.message.space), is_personal=turn.is_personal)
            rest.previous = None if turn.sentences else turn.previous  # a follow-up is read from the whole message
            run(rest, handlers)
            _join(turn, rest, DEFAULT_SPACE if turn.is_personal else "")

    def _serve_part(self, turn: Turn, part: Part) -> bool:
        """Returns False if the part is left to be read with the rest of the message."""
        if part.kind == "own" or (part.kind == "tell" and not words(part.text)):
            return False
        if part.kind not in ("tell", "place"):
            return self.sharing.serve(turn, part)
        choice = self._place(turn, part) if part.kind == "place" else self.audiences.named(part.audience)
        if part.kind == "place" and not choice.options:
            return False
        choice = choice._replace(is_sure=choice.is_sure and part.is_plain)
        is_hidden = self.sharing.is_hidden(part, choice)
        space = self._space(turn, choice.options[0]) if choice.is_sure and not is_hidden else None
        own = replace(_part_of(turn, part.text, space), previous=None, wording=part.wording, is_personal=not space)
        run(own, self.for_telling if part.kind == "tell" else self.for_places)
        has_acted = own.details.fact_ids != turn.details.fact_ids or own.details.awaits != turn.details.awaits
        if part.kind == "tell" and not (has_acted or turn.is_off_record) and len(part.text) <= LIMITS["fact"]:
            own.sentences, own.actions, own.only_asks = [], ["memory.add"], False  # "tell Ana I'm running late"
            self.facts.save(own, [Draft(part.text, part.text)])
        if not (own.sentences or part.kind == "tell"):
            return False  # "the family calendar is on the fridge"
        _join(turn, own, space or DEFAULT_SPACE)
        if not (space or is_hidden or turn.is_off_record):
            self.sharing.explain(turn, part, choice, own.details.saved or (*own.details.states_before,))
        if part.kind == "place" and words(own.text):  # what no list or calendar took is the member's own
            turn.text += f"\n{own.text}"
        return True

    def _space(self, turn: Turn, audience: Audience) -> str | None:
        if turn.is_off_record:
            return audience.space or None
        space = self.audiences.space_for(audience)
        turn.shared = {each.name: each for each in self.core.spaces.all()}
        return space

    def _place(self, turn: Turn, part: Part) -> Choice:
        """Finds the space of "our shopping list". "The family gift list" is shared only if a space has that list."""
        lists, name = self.core.lists.by_list(None), cleaned(part.list_name)
        own = [list_key(each) for space, each in lists if space not in turn.shared]
        if part.audience and list_key(cleaned(f"{part.audience} {part.list_name}")) in own:
            return Choice()  # a personal list called "house"
        choice = self.audiences.named(part.audience)
        having = [
            each for each in choice.options if existing(name or SHOPPING, [n for s, n in lists if s == each.space])
        ]
        if having and not choice.is_sure and not part.audience:
            return Choice(having, is_sure=len(having) == 1)
        is_by_name = {*words(part.wording)} & {"household", "shared", "compartida"}
        return choice if having or is_by_name or list_key(name) in ("", SHOPPING, TASKS) else Choice()


def in_last_space(handle: Handler) -> Handler:
    """Has a follow-up handled where the last reply acted. The answer to "which day?" then stays there to the end."""

    def handle_there(turn: Turn) -> None:
        message, said = turn.message, len(turn.sentences)
        space = turn.previous.details.space if turn.previous and not turn.is_personal else ""
        if space not in (DEFAULT_SPACE, *turn.shared) or turn.answered:
            handle(turn)
            return
        turn.message = replace(message, space=space)
        handle(turn)
        if [turn.text] == [each.text for each in turn.prepared or ()] or (turn.sentences[said:] and not turn.text):
            turn.note(space=space)
            turn.llm_is_working = False
        else:  # any other words in the message were given no audience
            turn.message = message

    return handle_there


def run(turn: Turn, handlers: Sequence[Handler]) -> None:
    """A change that the store refuses to a reader ends the turn with a sentence."""
    for handle in handlers:
        if turn.is_done:
            return
        try:
            handle(turn)
        except (NoSuchFactError, NoSuchSpaceError):
            if not (read_only := [name for name in turn.shared if not turn.may_write(name)]):
                raise
            say_read_only(turn, [turn.space] if turn.space in read_only else read_only)
            return


def _part_of(turn: Turn, text: str, space: str | None) -> Turn:
    """Returns a turn for some of the message's words. Handlers take any sentence in a turn for their cue to pass."""
    part = replace(turn, message=replace(turn.message, space=space), text=text, understood=Understanding())
    return replace(part, sentences=[], actions=[], prepared=None, answered="", is_done=False, only_asks=False)


def _join(turn: Turn, part: Turn, space: str) -> None:
    """A follow-up goes to the space of the part that asked a question, or else of the only part."""
    has_asked = part.details.awaits != turn.details.awaits or part.details.span != turn.details.span
    is_alone, last = not turn.sentences, turn.details.space
    turn.details, turn.translator = part.details, part.translator
    if part.sentences and not (part.answered or part.details.space != last):
        turn.note(space=space if has_asked or is_alone else last if turn.details.awaits else "")
    turn.only_asks = part.only_asks and (is_alone or turn.only_asks)
    turn.saved, turn.used = part.saved, part.used
    turn.sentences += part.sentences
    turn.actions += part.actions
    turn.is_personal |= part.is_personal


def _to_be_kept(turn: Turn, text: str) -> str:
    """What follows "don't tell Luis that" is worth keeping, unless it is a request of its own."""
    is_a_statement = turn.nlp.available and turn.nlp.tagger.tag(text[:2000]).best("intent") == "chatter"
    return f"remember that {text}" if is_a_statement and "?" not in text else text


def _words_of(names: Iterable[str]) -> set[str]:
    return {word for name in names for word in words(name)}
