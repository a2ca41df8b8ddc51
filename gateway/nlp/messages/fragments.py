"""Gives a fragment its subject back, from the readings of the fragment and of the fact before it.

After "new client: Luna Cafe", "owner is Raul" becomes "Luna Cafe's owner is Raul", and "he prefers whatsapp" then
becomes "Raul prefers whatsapp". `parsing/pronouns.py` has already filled in the cases that need no model.
"""

import re

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon
from gateway.nlp.classifier import classify
from gateway.nlp.parsing.pronouns import may_mean
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import Reading, read
from layers.words import fold, wordset

# The value of such a fact is someone or something that the next sentence may be about.
_INTRODUCING = wordset("client role relative partner pet provider vehicle school project")
_ONE_EACH = wordset("birthday anniversary size phone email code number favourite role vehicle school")
_OF_A_GROUP = wordset("client provider employer school owed owes payment hours")  # "they" may mean a business
_CLITICS = wordset("se no ya")  # before a Spanish verb
_PEOPLE = wordset("client role relative partner pet")
_FRAGMENT, _FRAGMENT_IN_ONE_SENTENCE, _SAME_ATTRIBUTE, _MAY_BE_A_FACT, _LONGEST = 0.6, 0.1, 0.05, 0.2, 300
_PRONOUN = re.compile(
    r"(?:(?P<person>s?he|él|el(?= (?:es|tiene|va|vive|no)\b)|ella)|they|it|ell[ao]s)"
    r"(?P<verb>['’]?s|['’](?:re|ll|ve|d))?(?= )|(?P<whose>(?P<persons>his|her)|their|its)(?= )",
    re.IGNORECASE,
)
_IS_AFTER_IT = re.compile(r"^s(?= (?:in|on|at|an?|the|due) )|^['’]s(?! (?:got|been) )", re.IGNORECASE)
_SPELT_OUT = {"": "", "s": " is", "re": " are", "ve": " have", "ll": " will", "d": " would"}
_EXCEPTION = re.compile(r"(?:but|except|though|pero|menos|salvo|aunque)\b", re.IGNORECASE)
_THAT_OF = re.compile(r"(?:y )?(?:el|la) (?=del? )", re.IGNORECASE)  # "el de Gorka": Spanish omits the repeated noun
_THEIRS = re.compile(r"(?:and )?(?:(?P<whose>(?:my )?\w+(?:['’]s|s['’]?))|mine)(?= is )", re.IGNORECASE)  # "dad's is"


def completed(text: str, previous: str, nlp: LoadedModels, *, is_same_sentence: bool, is_exception: bool) -> str:
    """Returns the text with what it leaves out filled in from `previous`, or unchanged if that is in doubt."""
    if not (nlp.available and previous) or max(len(text), len(previous)) > _LONGEST:
        return text
    before, now = read(previous, nlp), read(text, nlp)
    if before.labels and (found := _THAT_OF.match(text)):
        return f"{found[0]}{before.labels[0]} {text[found.end() :]}".removeprefix("y ")
    if before.labels and (found := _THEIRS.match(text)) and _omits_a_noun(found["whose"], before):
        return f"{found['whose'] or 'my'} {before.labels[0]}{text[found.end() :]}"
    if is_exception and is_same_sentence and now.qualifiers and before.shares_attribute(now) > _SAME_ATTRIBUTE:
        return _as_exception(text, previous, before, now)
    if found := _PRONOUN.match(text):
        return _without_pronoun(text, found, previous, before)
    chance, said = nlp.tagger.tag(text).labels["fragment"]["fragment"], parse(text)
    is_introduced = is_same_sentence and before.attribute in _INTRODUCING and not before.subjects
    is_parallel = not before.subjects and before.shares_attribute(now) > 0.3  # "vet is Omar, mechanic is Bob"
    if is_parallel or classify(text, nlp)["fact"] < _MAY_BE_A_FACT:
        return text
    if now.subjects or said.is_in_first_person or chance < (_FRAGMENT_IN_ONE_SENTENCE if is_introduced else _FRAGMENT):
        return text
    names = _names(before, previous)
    # Spanish omits "he" and "she", so there the person named last is meant.
    is_someone = said.language == "es" and not said.subject and before.attribute in _PEOPLE
    return _with_subject(text, names[-1 if is_someone else 0], now) if names else text


def is_exception(text: str) -> bool:
    """Whether the text opens with a word such as "but"."""
    return bool(_EXCEPTION.match(text))


def _omits_a_noun(whose: str | None, before: Reading) -> bool:
    """Whether the attribute of the fact before is left out, as in "dad's is 19 October" but not in "Lucas is 5"."""
    is_possessive = not whose or any(mark in whose for mark in "'’")
    is_a_relatives = bool(whose and parse(whose[:-1]).kin)  # "dads is"
    return before.attribute in _ONE_EACH and (is_possessive or is_a_relatives)


def _names(fact: Reading, text: str) -> list[str]:
    """Returns the fact's subject, and then whom or what it introduces."""
    is_one = fact.attribute in _INTRODUCING and len(fact.values) == 1 and fact.mode != "ended"
    introduced = [
        each for each in fact.values if is_one and not any(token.is_value for token in parse(each).tokens[:1])
    ]
    subjects = [each for each in fact.subjects[-1:] if not _PRONOUN.match(f"{each} ")]
    names = [re.sub(r"['’]s$", "", each) for each in (*subjects, *introduced)]
    return [_as_mine(each, parse(text).language) for each in names]


def _as_mine(name: str, language: str) -> str:
    said = parse(name)
    is_a_relative = len(said.tokens) == 1 and said.kin and not said.tokens[0].is_capitalised
    return f"{'mi' if language == 'es' else 'my'} {name}" if is_a_relative else name


def _without_pronoun(text: str, pronoun: re.Match[str], previous: str, before: Reading) -> str:
    names, is_a_person = _names(before, previous), bool(pronoun["person"] or pronoun["persons"])
    if is_a_person and before.attribute in _PEOPLE and before.values:
        # In "my son's teacher is Ms Reed", "he" may be either. In "Luna Cafe's owner is Raul", it is Raul.
        is_ambiguous = any(may_mean(pronoun[0], each) and parse(each).kin for each in before.subjects)
        is_meant = len(names) > len(before.subjects[-1:]) and all(may_mean(pronoun[0], each) for each in before.labels)
        names = names[-1:] if is_meant and not is_ambiguous else []
    elif is_a_person:
        is_someone = before.attribute not in ("detail", "kept", "place", "code", "cost", "deadline", "last", "other")
        names = [each for each in names[:1] if is_someone and before.subjects and may_mean(pronoun[0], each)]
    elif parse(" ".join((*before.subjects, *names))).kin:
        names = []
    elif fold(pronoun[0]).startswith("it") and names and (given := _thing_given_to(names[0], previous)):
        return given + _IS_AFTER_IT.sub(" is", text[2:])
    elif not fold(pronoun[0]).startswith("it"):
        names = [each for each in names[:1] if before.attribute in _OF_A_GROUP or each.endswith("s") or each.istitle()]
    if is_a_person and not names and all(may_mean(pronoun[0], each) for each in previous.split()):
        names = _only_person_named(previous)
    if not names or (fold(pronoun[0]).startswith("ella") and parse(text).language != "es"):
        return text
    verb = (pronoun["verb"] or "").lstrip("'’").lower()
    ending = "'s" if pronoun["whose"] or (verb == "s" and not names[0].endswith("s")) else _SPELT_OUT[verb]
    if ending == " is" and previous.startswith(names[0]) and parse(previous).verb_at is None:
        ending = ""  # "dans back": the name already ends in its verb
    return f"{names[0]}{ending}{text[pronoun.end() :]}"


def _thing_given_to(name: str, fact: str) -> str:
    """Returns "the bike for Tom" for "I got Tom a bike" or "I got a bike for Tom", where "it" is not Tom."""
    thing, someone = r"(?:an?|the|some|this) ((?:(?!(?:for|to|at|in|on|from)\b)[\w-]+ ?){1,3})", re.escape(name)
    found = re.search(rf"\w {someone} {thing}|\b{thing}for {someone}\b", fact)
    return f"the {(found[1] or found[2]).strip()} for {name}" if found else ""


def _only_person_named(fact: str) -> list[str]:
    """Returns the name in "the new tenant is Abdi" or "Abdi's lease ends in May", if the fact has nobody else."""
    said = parse(fact)
    names = [
        token.bare
        for before, token in zip(("", *said.words), said.tokens, strict=False)
        if token.is_name and (token.has_apostrophe_s or before in lexicon.COPULAS)
    ]
    others = [token for token in said.tokens[1:] if token.is_name and token.bare not in names]
    others += [token for token in said.tokens if token.kind == "person" and token.key in lexicon.KIN.values()]
    return names if len(names) == 1 and not others else []


def _with_subject(text: str, name: str, fragment: Reading) -> str:
    said = parse(text)
    if said.verb_at == 0 or (said.language == "es" and said.opens_with(_CLITICS)):
        return f"{name} {text[0].lower()}{text[1:]}"
    label = re.escape(fragment.labels[0]) if fragment.labels else "$"
    named = re.match(rf"(?i)(?:(?:the|el|la|sus?) )?({label}) (?=(\S+))", text)
    if not (named and parse(named[2]).has_any(lexicon.COPULAS | {"se"})):
        return f"{name}: {text}"
    rest = text[named.end() :]
    return f"{named[1]} de {name} {rest}" if said.language == "es" else f"{name}'s {named[1]} {rest}"


def _as_exception(text: str, previous: str, before: Reading, now: Reading) -> str:
    """Repeats the attribute, if the exception omits it: "my rate: for Brightside I do 70"."""
    if not before.labels or any(map(parse(text).has, parse(before.labels[-1]).content)):
        return text
    return f"{previous[: previous.find(before.labels[-1])]}{before.labels[-1]}: {text}" if now.values else text
