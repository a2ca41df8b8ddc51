"""Decides what a request asks of the lists, and which list it means. The tagger's intent counts with what is stored."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from gateway.chat.turn import FOLLOW_UP_WITHIN, Turn
from gateway.facts.lists import Entry
from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.lists import names
from gateway.nlp.lists.matching import names_nothing
from gateway.nlp.lists.names import SHOPPING, TASKS, list_key
from gateway.nlp.lists.requests import PRONOUN
from gateway.nlp.messages.requests import Request
from gateway.nlp.reading import read
from gateway.store.store import Store
from layers.fact import DEFAULT_SPACE, digest, now
from layers.words import words

OPERATIONS = ("add", "read", "change", "remove", "clear", "done")
POSSIBLE = 0.25  # the probability that is enough if the request names a list, or matches an entry

_SHOPPING_CUES = re.compile(rf"\b{locales.phrases('lists.shopping_cues')}\b")
_FINISHED = re.compile(rf"\b{locales.phrases('lists.asks_finished')}\b")
_ALL_LISTS = re.compile(rf"\b{locales.phrases('lists.all_lists')}\b")
_CLEARING = re.compile(rf"\b{locales.phrases('lists.clearing')}\b")
_AS_WELL = locales.words("lists.as_well")
_BARE_INTENTS = ("chatter", "list.add")  # what the tagger makes of an item by itself


@dataclass(frozen=True)
class ListRequest:
    """A request, with the lists as they are now."""

    request: Request
    lists: Mapping[tuple[str, str], Sequence[Entry]]  # by space and name
    name: str  # the list that it names, which may not exist, or ""
    last: str  # the list that was just talked about, or ""
    is_follow_up: bool  # the last thing said was about that list
    nlp: LoadedModels
    shared: Collection[str] = ()  # the shared spaces, whose lists count with the personal ones

    @property
    def operation(self) -> str:
        likeliest = max(OPERATIONS, key=self.chance)
        return "read" if likeliest == "clear" and self.chance("read") >= POSSIBLE else likeliest  # the safe one

    @property
    def plain(self) -> str:
        return " ".join(words(self.request.text))

    @property
    def says_list(self) -> bool:
        return names.says_list(names.without_things(self.request))

    @property
    def names_a_list(self) -> bool:
        """Whether it is plainly about a list, and so gets an answer even if nothing matches."""
        is_known = bool(self.request.list_name) and list_key(self.name) in (TASKS, SHOPPING, *self._keys)
        return (self.says_list or is_known) and self.chance(*OPERATIONS) >= POSSIBLE

    @property
    def is_likeliest(self) -> bool:
        """Whether a list or the tasks are its likeliest subject. A short follow-up needs less."""
        others = (chance for intent, chance in self.request.intents.items() if not _is_ours(intent))
        is_short = self.is_follow_up and len(self.plain.split()) <= 4 and not self.request.when
        return self.chance(*OPERATIONS) > max(others, default=0) * (0.5 if is_short else 1)

    @property
    def asks_about_its_subject(self) -> bool:
        """Whether it asks with a list's long name, or with little but the name: "what did I want to ask the vet?"."""
        key, intent = list_key(self.name), self.request.intent
        is_long = intent == "question" and " " in key and self.chance("read") > 0.02
        is_terse = intent in ("question", "unsupported") and len(self.plain.split()) <= 3 and self.chance("read") > 0.1
        return key in self._keys and (is_long or is_terse)

    @property
    def says_where_it_is(self) -> bool:
        """Whether it tells where something was put, as "put the canola in the creek paddock" does."""
        is_kept = read(self.request.text, self.nlp).attributes.get("kept", 0) > 0.7
        return is_kept and self.request.chance("fact") >= POSSIBLE and not self.names_a_list

    @property
    def leans_to_tasks(self) -> bool:
        return self.request.chance("task.") > self.request.chance("list.")

    @property
    def is_about_shopping(self) -> bool:
        return bool(_SHOPPING_CUES.search(" ".join(words(names.without_things(self.request)))))

    @property
    def is_about_finished(self) -> bool:
        return bool(_FINISHED.search(self.plain))

    @property
    def means_every_list(self) -> bool:
        return bool(_ALL_LISTS.search(self.plain)) and not self.name

    @property
    def means_the_whole_list(self) -> bool:
        """Whether it asks to clear a list. "Take it off my list" does not, whatever the tagger says."""
        is_one_thing = PRONOUN.search(self.plain) and not _CLEARING.search(self.plain)
        is_likely = self.chance("clear") >= (0.8 if self.request.things else 0.15)
        return is_likely and self.chance("remove", "clear") > 0.5 and not is_one_thing

    @property
    def adds_one_more(self) -> bool:
        """Whether it is only things, with at most a word such as "too"."""
        rest = names.without_things(self.request)
        is_bare = (
            self.request.things
            and names_nothing(rest)
            and "?" not in rest
            and lexicon.QUESTION_WORDS.isdisjoint(words(rest))
        )
        is_more = _AS_WELL.intersection(words(rest)) or (not words(rest) and self.request.intent in _BARE_INTENTS)
        return bool(is_bare and is_more) and self.request.chance("fact", "done", "unsupported") < 0.5

    def chance(self, *operations: str) -> float:
        """Returns the probability of the operations, on a list or on the tasks."""
        intents = (f"{area}{each}" for each in operations for area in ("list.", "task.", ""))
        return sum(self.request.intents.get(each, 0) for each in intents)

    def entries(self, space: str | None, name: str = "") -> list[Entry]:
        places = (each for each in self.lists if self._counts(each[0], space))
        return [e for each in places if not name or list_key(each[1]) == list_key(name) for e in self.lists[each]]

    def in_use(self, space: str | None) -> list[str]:
        """Returns the names of the lists that have an open entry, or have just been started."""
        found = (
            name
            for (own, name), entries in self.lists.items()
            if self._counts(own, space) and (not entries or any(each.state == "open" for each in entries))
        )
        return [*{list_key(name): name for name in found}.values()]

    def meant(self, space: str | None) -> str:
        """Returns the list that it names, or else the one that its words or the conversation point to, or ""."""
        is_adding, last = self.operation == "add", list_key(self.last)
        if self.name:
            return self.name
        if self.leans_to_tasks and (not self.says_list or (is_adding and last in ("", SHOPPING))):
            return TASKS
        if self.is_about_shopping:  # "we also need to buy" may go on with a shop's own list
            return self.last if is_adding and last != TASKS and last and _AS_WELL & {*words(self.plain)} else SHOPPING
        if last and (last != TASKS or not is_adding or self.says_list or self.request.chance("task.") > 0.1):
            return self.last
        in_use = self.in_use(space) if self.says_list or not is_adding else []
        return in_use[0] if len(in_use) == 1 else TASKS if self.leans_to_tasks else ""

    def spaces_with(self, name: str) -> list[str]:
        """Returns the spaces whose list of this name a request with no space means: the personal one, if it exists."""
        found = [space for space, own in self.lists if list_key(own) == list_key(name)]
        return [DEFAULT_SPACE] if DEFAULT_SPACE in found else [each for each in found if each in self.shared]

    def _counts(self, own: str, space: str | None) -> bool:
        return space in (None, own) or (space == DEFAULT_SPACE and own in self.shared)

    @property
    def _keys(self) -> set[str]:
        return {list_key(name) for _, name in self.lists}


def list_id(name: str) -> str:
    """Stands for a list in a reply's details, which hold no text."""
    return digest(list_key(name))


def last_list(turn: Turn, store: Store, known: Sequence[str]) -> str:
    """Returns the list that the latest replies in this space were about, on any channel, or ""."""
    replies = [each for each in reversed(store.latest_messages(8)) if (each.space or DEFAULT_SPACE) == turn.space]
    recent = (each.details for each in replies if now() - each.at <= FOLLOW_UP_WITHIN)
    wanted = next((each.list_id for each in (turn.last, *recent) if each.list_id), "")
    return next((name for name in (*known, TASKS, SHOPPING) if list_id(name) == wanted), "")


def _is_ours(intent: str) -> bool:
    return intent.startswith(("list.", "task.", "done"))
