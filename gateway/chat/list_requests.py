"""Decides what a request asks of the lists, and which list it means. The tagger's intent counts with what is stored."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from gateway.chat.turn import FOLLOW_UP_WITHIN, Turn
from gateway.facts.lists import Entry
from gateway.models.labels import Intent
from gateway.models.loaded import LoadedModels
from gateway.nlp import commands, lexicon, locales
from gateway.nlp.lists import names, terms
from gateway.nlp.lists.matching import names_nothing
from gateway.nlp.lists.names import SHOPPING, TASKS, list_key
from gateway.nlp.lists.things import groceries_in, items_in
from gateway.nlp.messages.lists import headed_lists, opens_with_a_verb
from gateway.nlp.messages.requests import MOST_SENTENCES, Request, read_request
from gateway.nlp.parsing.clauses import sentences
from gateway.store.store import Store
from layers.fact import DEFAULT_SPACE, digest, now
from layers.words import words

OPERATIONS = ("add", "read", "change", "remove", "clear", "done")
POSSIBLE = 0.25  # the probability that is enough if the request names a list, or matches an entry

_SHOPPING_CUES = re.compile(rf"\b{locales.phrases('lists.shopping_cues')}\b")
_FINISHED = re.compile(rf"\b{locales.phrases('lists.asks_finished')}\b")
_CLEARING = re.compile(rf"\b{locales.phrases('lists.clearing')}\b")
_PRONOUN = re.compile(rf"\b{locales.phrases('lists.pronouns')}\b")
_AS_WELL, _DONE = locales.words("lists.as_well"), locales.words("lists.done")
_TWO_LISTS = re.compile(
    r"(?i)(?P<first>(?P<verb>\w+) .+?\b(?:list|lista(?: del? (?:la )?\w+)?),?) (?P<joined>(?:and|y) (?P<second>.+))"
)
_BARE_INTENTS = ("chatter", "list.add")  # what the tagger makes of an item by itself
_HEALTH = re.compile(rf"\b{locales.phrases('tags.allergy', 'lists.medicines')}")


@dataclass(frozen=True)
class ListRequest:
    """A request, with the lists as they are now."""

    request: Request
    lists: Mapping[tuple[str, str], Sequence[Entry]]  # by space and name
    name: str  # the list that it names, which may not exist, or ""
    last: str  # the list that was just talked about, or ""
    is_follow_up: bool  # the last thing said was about that list

    @property
    def operation(self) -> str:
        return max(OPERATIONS, key=self.chance)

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
        """Whether it is a question with all of a list's long name: "what did I want to ask the vet?"."""
        key = list_key(self.name)
        return self.request.intent == "question" and key in self._keys and " " in key and self.chance("read") > 0.02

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
    def means_the_whole_list(self) -> bool:
        """Whether it asks to clear a list. "Take it off my list" does not, whatever the tagger says."""
        is_one_thing = _PRONOUN.search(self.plain) and not _CLEARING.search(self.plain)
        is_likely = self.chance("clear") >= (0.8 if self.request.things else 0.15)
        return is_likely and self.chance("remove", "clear") > 0.5 and not is_one_thing

    @property
    def adds_one_more(self) -> bool:
        """Whether it is only things, with at most a word such as "too"."""
        rest = names.without_things(self.request)
        is_bare = self.request.things and names_nothing(rest) and "?" not in rest
        is_more = _AS_WELL.intersection(words(rest)) or (not words(rest) and self.request.intent in _BARE_INTENTS)
        return bool(is_bare and is_more) and self.request.chance("fact", "done") < 0.5

    def chance(self, *operations: str) -> float:
        """Returns the probability of the operations, on a list or on the tasks."""
        intents = (f"{area}{each}" for each in operations for area in ("list.", "task.", ""))
        return sum(self.request.intents.get(each, 0) for each in intents)

    def entries(self, space: str | None, name: str = "") -> list[Entry]:
        places = (each for each in self.lists if space in (None, each[0]))
        return [e for each in places if not name or list_key(each[1]) == list_key(name) for e in self.lists[each]]

    def in_use(self, space: str | None) -> list[str]:
        """Returns the names of the lists that have an open entry, or have just been started."""
        found = (
            name
            for (own, name), entries in self.lists.items()
            if space in (None, own) and (not entries or any(each.state == "open" for each in entries))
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


def requests_of(turn: Turn) -> list[Request]:
    """Returns the turn's requests. "We're out of rice. Put it on the list." is one."""
    if not (turn.nlp.available or turn.prepared):
        return [*_requests_by_words(turn.text)]
    found: list[Request] = []
    parts = turn.requests if turn.prepared else [e for each in turn.requests for e in _for_each_list(each, turn.nlp)]
    for each in map(names.with_whole_name, map(_by_its_tense, parts)):
        is_bare = not each.things and names_nothing(names.without_list(each.text, each.list_name))
        acts_on_a_thing = each.chance("list.add", "task.add", "done") > 0.5 or (
            each.intent.startswith(("list.", "task.")) and bool(_PRONOUN.search(" ".join(words(each.text))))
        )
        last = found[-1] if found and found[-1].things and not found[-1].intent.startswith("reminder.") else None
        both = last and re.search(rf"{re.escape(last.text)}[\s;]*{re.escape(each.text)}", turn.text)
        if last and both and is_bare and acts_on_a_thing and not each.intent.endswith(".read"):
            name, when = each.list_name or last.list_name, each.when or last.when
            found[-1] = replace(each, text=both[0], things=last.things, list_name=name, when=when)
        else:
            found.append(each)
    return found


def _by_its_tense(request: Request) -> Request:
    """ "Buy milk" is still to be done and "bought milk" is done, whatever the tagger says."""
    verb, _, rest = request.text.partition(" ")
    errand = terms.verb_of("".join(words(verb)))
    if not errand or names.says_list(rest):
        return request
    if request.intent == "list.add" and verb.lower() in ("bought", "compré", "compramos"):
        return replace(request, intent="done", intents={"done": 1})
    is_told = any(map(terms.is_past, request.text.split())) or not _DONE.isdisjoint(words(rest))
    if request.intent != "done" or is_told or re.search("[✅✓✔☑👍]", rest) or not opens_with_a_verb(request.text):
        return request
    intent: Intent = "list.add" if errand == "buy" and " " not in rest else "task.add"
    return replace(request, intent=intent, intents={intent: 1}, things=(rest if intent == "list.add" else request.text,))


def _for_each_list(request: Request, nlp: LoadedModels) -> list[Request]:
    """Splits "put a hat on the packing list and milk on the grocery list"."""
    if not (request.intent.endswith(".add") and (found := _TWO_LISTS.fullmatch(request.text))):
        return [request]
    second = read_request(f"{found['verb']} {found['second']}", nlp)
    if not (second.things and names.named_in(second, ())):
        return [request]
    return [read_request(found["first"], nlp), replace(second, text=found["joined"])]


def _requests_by_words(text: str) -> Iterator[Request]:
    """Stands in for the tagger while there are no models. It finds only the requests to read a list."""
    for sentence in islice(sentences(text), MOST_SENTENCES):
        asks = "?" in sentence or lexicon.QUESTION_WORDS.intersection(words(sentence)[:1])
        intent: Intent = "fact"
        if asks and (commands.asks_for_tasks(sentence) or names.says_list(sentence)):
            intent = "task.read" if commands.asks_for_tasks(sentence) else "list.read"
        yield Request(sentence, intent, {intent: 1.0})


def headed_requests(turn: Turn, text: str, known: Sequence[str]) -> Iterator[tuple[Request, str]]:
    """Yields each list that is typed under a heading, as a request to add its entries, with the list's name."""

    def name_in(heading: str) -> str:
        name = names.cleaned(heading)
        if not names.says_list(heading):
            return names.existing(name, known) or name if list_key(name) in (SHOPPING, *map(list_key, known)) else ""
        if not turn.nlp.available or len(heading.split()) <= 2:
            return name if len(heading.split()) <= 4 else ""
        read = read_request(f"{heading}: milk, eggs", turn.nlp)  # with items, or it would be a request to read
        is_adding = read.chance("list.add", "task.add") > 0.5 and not read_request(heading, turn.nlp).things
        return (names.named_in(replace(read, things=()), known) or name or SHOPPING) if is_adding else ""

    if items := groceries_in(text):
        yield Request(text, "list.add", {"list.add": 1.0}, tuple(items)), SHOPPING
        return
    for found in headed_lists(text, lambda heading: bool(name_in(heading))):
        name = TASKS if found.are_tasks else name_in(found.heading) or names.cleaned(found.heading)
        things = found.entries
        if len(things) == 1 and not found.are_tasks:
            things = items_in(things[0], turn.nlp)
        if name and not is_about_health(name):
            request = Request(found.text, "list.add", {"list.add": 1.0}, tuple(things), when=found.when)
            yield request, names.existing(name, known) or name


def is_about_health(name: str) -> bool:
    """Whether a list of this name holds allergies or medicines. Those must be facts, so that questions find them."""
    return bool(_HEALTH.search(" ".join(words(name))))


def _is_ours(intent: str) -> bool:
    return intent.startswith(("list.", "task.", "done"))
