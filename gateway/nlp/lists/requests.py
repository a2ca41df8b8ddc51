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
from gateway.nlp.lists.things import LONGEST_UNMARKED, groceries_in, items_in
from gateway.nlp.messages.requests import MOST_SENTENCES, Request, read_request
from gateway.nlp.parsing.clauses import sentences
from layers.words import fold, words

PRONOUN = re.compile(rf"\b{locales.phrases('lists.pronouns')}\b")

_DONE = locales.words("lists.done")
_HEALTH = re.compile(rf"\b{locales.phrases('tags.allergy', 'lists.medicines')}")
_RUNNING_OUT = re.compile(rf"\b{locales.phrases('lists.running_out')}\b")
_OBLIGATION = re.compile(rf"\b{locales.phrases('lists.obligations')}\b")
_TICK = re.compile("[✅✓✔☑]")
_TWO_LISTS = re.compile(
    r"(?i)(?P<first>(?P<verb>\w+) .+?\b(?:list|lista(?: del? (?:la )?\w+)?),?) (?P<joined>(?:and|y) (?P<second>.+))"
)


def mended(parts: Sequence[Request], message: str, nlp: LoadedModels) -> list[Request]:
    """Returns the parts of a message as requests about lists. "We're out of rice. Put it on the list." is one."""
    found: list[Request] = []
    parts = [each for part in _on_their_own(parts) for each in _for_each_list(part, nlp)]
    for part in parts:
        each = names.with_whole_name(_by_its_tense(_as_a_shortage(_without_empty_things(part))))
        is_bare = not each.things and names_nothing(names.without_list(each.text, each.list_name))
        acts_on_a_thing = each.chance("list.add", "task.add", "done") > 0.5 or (
            each.intent.startswith(("list.", "task.")) and bool(PRONOUN.search(" ".join(words(each.text))))
        )
        last = found[-1] if found and not found[-1].intent.startswith("reminder.") else None
        both = last and re.search(rf"{re.escape(last.text)}[\s;]*{re.escape(each.text)}", message)
        if not (last and both):
            found.append(each)
        elif _is_a_dictated_item(last, each):
            found[-1] = replace(last, text=both[0], things=(*last.things, each.text.rstrip(".")))
        elif last.things and is_bare and acts_on_a_thing and not each.intent.endswith(".read"):
            name, when = each.list_name or last.list_name, each.when or last.when
            found[-1] = replace(each, text=both[0], things=last.things, list_name=name, when=when)
        elif last.things and _goes_on(last, each):
            found[-1] = replace(last, text=both[0], things=last.things + each.things)
        elif last.things and _names_the_list_for_both(last, each):
            found[-1] = replace(each, text=both[0], things=last.things + each.things)
        else:
            found.append(each)
    return found


def _on_their_own(parts: Sequence[Request]) -> Iterator[Request]:
    """Leaves out the lines under a heading such as "My allergies:", and the rest of an order that cannot be served."""
    is_under_a_heading = False
    for before, each in zip([None, *parts], parts, strict=False):
        if each.text.endswith(":"):
            is_under_a_heading = is_about_health(each.text) or each.chance("fact", "question") > 0.5
        plain, rest = " ".join(words(each.text)), re.sub(r"^\d+[.)]", "", names.without_things(each))
        is_an_order = each.intent == "task.add" and not (_OBLIGATION.search(plain) or names.says_list(plain))
        goes_on = before and before.intent == "unsupported" and is_an_order and plain.startswith(("and ", "y "))
        if not (goes_on or (is_under_a_heading and not words(rest))):
            yield each


def _without_empty_things(request: Request) -> Request:
    """Drops the things that name nothing, such as the "the" of "add the following" and "pásalas"."""
    empty = (each for each in request.things if PRONOUN.fullmatch(fold(each)) or fold(each) in lexicon.DETERMINERS)
    dropped = {*filter(names_nothing, empty)}
    return replace(request, things=tuple(each for each in request.things if each not in dropped))


def _as_a_shortage(request: Request) -> Request:
    """ "Se acabó el azúcar" adds sugar. "Se acabó la fiesta" has the same form, so the thing must be a grocery."""
    rest = " ".join(words(names.without_things(request)))
    is_told = request.things and "?" not in request.text and request.intent != "list.add"
    if not (is_told and _RUNNING_OUT.search(rest) and names_nothing(_RUNNING_OUT.sub("", rest).removeprefix("were"))):
        return request
    is_a_grocery = any(map(terms.grocery_of, words(" ".join(request.things)))) and request.chance("list.add") > 0.05
    is_shopping = is_a_grocery or (request.intent == "chatter" and request.chance("list.add") > 0.25)
    return replace(request, intent="list.add", intents={"list.add": 1}) if is_shopping else request


def _by_its_tense(request: Request) -> Request:
    """ "Call the vet" is still to be done and "bought grapes" is done, whatever the tagger says."""
    text, (verb, _, rest) = request.text, request.text.partition(" ")
    is_bought = verb.lower() in ("bought", "compré", "compramos") and request.chance("list.add") > 0.3
    if is_bought or (request.things and _TICK.search(text) and not words(names.without_things(request))):
        return replace(request, intent="done", intents={"done": 1})
    if request.intent != "done" or not (terms.verb_of(fold(verb)) and opens_with_a_verb(text)) or names.says_list(rest):
        return request
    is_told = (
        any(map(terms.is_past, text.split())) or _DONE.intersection(words(rest)) or _TICK.search(rest) or "👍" in rest
    )
    return request if is_told else replace(request, intent="task.add", intents={"task.add": 1}, things=(text,))


def _goes_on(last: Request, part: Request) -> bool:
    """Whether the part only names more things to remove or tick off: "and the tomatoes"."""
    is_bare = part.things and names_nothing(names.without_things(part)) and words(part.text)[:1] in (["and"], ["y"])
    return bool(is_bare) and last.intent.endswith((".remove", "done")) and part.chance("list.", "task.") < 0.5


def _is_a_dictated_item(last: Request, part: Request) -> bool:
    """Whether the part is an item in "Add these to my gig list. Cables. Tape."."""
    names_only_the_list = last.list_name and all(
        last.text.rfind(each) > last.text.find(last.list_name) for each in last.things
    )
    is_an_item = len(part.text.split()) <= LONGEST_UNMARKED and terms.FILLER.isdisjoint(words(part.text)[:1])
    is_plain = "?" not in part.text and part.chance("fact", "reminder.", "agenda.", "list.read", "task.read") < 0.5
    return (
        bool(last.intent == "list.add" and last.text.endswith(".") and names_only_the_list) and is_an_item and is_plain
    )


def _names_the_list_for_both(last: Request, part: Request) -> bool:
    """Whether "pon arroz" goes on with "y pan en la lista del súper", which has no verb of its own."""
    has_no_verb = part.things and words(part.text.partition(part.things[0])[0]) in (["and"], ["y"])
    return bool(has_no_verb and part.list_name and not last.list_name) and last.intent == part.intent == "list.add"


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
        if not names.says_list(heading) and nlp.available and f"{heading}:\n" in text:  # "need from Target:"
            read = read_request(f"{heading}:", nlp)
            if read.list_name and read.chance("list.add", "list.read") > 0.5:
                return names.cleaned(read.list_name)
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
