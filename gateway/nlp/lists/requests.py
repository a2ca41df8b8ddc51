"""Finds the requests about lists in a message, and mends what the tagger most often gets wrong in them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from gateway.models.labels import Intent
from gateway.models.loaded import LoadedModels
from gateway.nlp import commands, lexicon, locales
from gateway.nlp.lists import names, terms
from gateway.nlp.lists.headings import headed_lists, opens_with_a_verb
from gateway.nlp.lists.matching import names_nothing
from gateway.nlp.lists.names import SHOPPING, TASKS, list_key
from gateway.nlp.lists.things import groceries_in, items_in
from gateway.nlp.messages.requests import MOST_SENTENCES, Request, read_request
from gateway.nlp.parsing.clauses import sentences
from layers.words import fold, words

PRONOUN = re.compile(rf"\b{locales.phrases('lists.pronouns')}\b")

_DONE = locales.words("lists.done")
_HEALTH = re.compile(rf"\b{locales.phrases('tags.allergy', 'lists.medicines')}")
_TWO_LISTS = re.compile(
    r"(?i)(?P<first>(?P<verb>\w+) .+?\b(?:list|lista(?: del? (?:la )?\w+)?),?) (?P<joined>(?:and|y) (?P<second>.+))"
)


def mended(parts: Sequence[Request], message: str, nlp: LoadedModels) -> list[Request]:
    """Returns the parts of a message as requests about lists. "We're out of rice. Put it on the list." is one."""
    found: list[Request] = []
    parts = [each for part in parts for each in _for_each_list(part, nlp)]
    for each in map(names.with_whole_name, map(_by_its_tense, parts)):
        is_bare = not each.things and names_nothing(names.without_list(each.text, each.list_name))
        acts_on_a_thing = each.chance("list.add", "task.add", "done") > 0.5 or (
            each.intent.startswith(("list.", "task.")) and bool(PRONOUN.search(" ".join(words(each.text))))
        )
        last = found[-1] if found and found[-1].things and not found[-1].intent.startswith("reminder.") else None
        both = last and re.search(rf"{re.escape(last.text)}[\s;]*{re.escape(each.text)}", message)
        if last and both and is_bare and acts_on_a_thing and not each.intent.endswith(".read"):
            name, when = each.list_name or last.list_name, each.when or last.when
            found[-1] = replace(each, text=both[0], things=last.things, list_name=name, when=when)
        elif last and both and _goes_on(last, each):
            found[-1] = replace(last, text=both[0], things=last.things + each.things)
        else:
            found.append(each)
    return found


def _by_its_tense(request: Request) -> Request:
    """ "Call the vet" is still to be done and "bought grapes" is done, whatever the tagger says."""
    text, (verb, _, rest) = request.text, request.text.partition(" ")
    if verb.lower() in ("bought", "compré", "compramos") and request.chance("list.add") > 0.3:
        return replace(request, intent="done", intents={"done": 1})
    if request.intent != "done" or not (terms.verb_of(fold(verb)) and opens_with_a_verb(text)) or names.says_list(rest):
        return request
    is_told = any(map(terms.is_past, text.split())) or _DONE.intersection(words(rest)) or re.search("[✅✓✔☑👍]", rest)
    return request if is_told else replace(request, intent="task.add", intents={"task.add": 1}, things=(text,))


def _goes_on(last: Request, part: Request) -> bool:
    """Whether the part only names more things to remove or tick off: "and the tomatoes"."""
    is_bare = part.things and names_nothing(names.without_things(part)) and words(part.text)[:1] in (["and"], ["y"])
    return bool(is_bare) and last.intent.endswith((".remove", "done")) and part.chance("list.", "task.") < 0.5


def _for_each_list(request: Request, nlp: LoadedModels) -> list[Request]:
    """Splits "put a hat on the packing list and milk on the grocery list"."""
    if not (nlp.available and request.intent.endswith(".add") and (found := _TWO_LISTS.fullmatch(request.text))):
        return [request]
    second = read_request(f"{found['verb']} {found['second']}", nlp)
    if not (second.things and names.named_in(second, ())):
        return [request]
    return [read_request(found["first"], nlp), replace(second, text=found["joined"])]


def requests_by_words(text: str) -> Iterator[Request]:
    """Stands in for the tagger while there are no models. It finds only the requests to read a list."""
    for sentence in islice(sentences(text), MOST_SENTENCES):
        asks = "?" in sentence or lexicon.QUESTION_WORDS.intersection(words(sentence)[:1])
        intent: Intent = "fact"
        if asks and (commands.asks_for_tasks(sentence) or names.says_list(sentence)):
            intent = "task.read" if commands.asks_for_tasks(sentence) else "list.read"
        yield Request(sentence, intent, {intent: 1.0})


def headed_requests(text: str, known: Sequence[str], nlp: LoadedModels) -> Iterator[tuple[Request, str]]:
    """Yields each list that is typed under a heading, as a request to add its entries, with the list's name."""

    def name_in(heading: str) -> str:
        name = names.cleaned(heading)
        if not names.says_list(heading):
            return names.existing(name, known) or name if list_key(name) in (SHOPPING, *map(list_key, known)) else ""
        if not nlp.available or len(heading.split()) <= 2:
            return name if len(heading.split()) <= 4 else ""
        read = read_request(f"{heading}: milk, eggs", nlp)  # with items, or it would be a request to read
        is_adding = read.chance("list.add", "task.add") > 0.5 and not read_request(heading, nlp).things
        return (names.named_in(replace(read, things=()), known) or name or SHOPPING) if is_adding else ""

    if items := groceries_in(text):
        yield Request(text, "list.add", {"list.add": 1.0}, tuple(items)), SHOPPING
        return
    for found in headed_lists(text, lambda heading: bool(name_in(heading))):
        name = TASKS if found.are_tasks else name_in(found.heading) or names.cleaned(found.heading)
        things = found.entries
        if len(things) == 1 and not found.are_tasks:
            things = items_in(things[0], nlp)
        if name and not is_about_health(name):
            request = Request(found.text, "list.add", {"list.add": 1.0}, tuple(things), when=found.when)
            yield request, names.existing(name, known) or name


def is_about_health(name: str) -> bool:
    """Whether a list of this name holds allergies or medicines. Those must be facts, so that questions find them."""
    return bool(_HEALTH.search(" ".join(words(name))))
