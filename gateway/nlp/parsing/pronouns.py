"""Replaces a pronoun with the person or thing from the previous clause, when only one can be meant."""

import re
from itertools import pairwise, takewhile

from gateway.nlp import lexicon, locales
from gateway.nlp.parsing.statement import Statement, parse
from layers.words import wordset

_PERSON = re.compile(r"(?:s?he|they|[eé]l(?= (?:es|tiene|va|vive|no)\b)|ell[ao]s?)(?:(['’]?s|['’]re)\b|(?= ))", re.I)
_POSSESSIVE = re.compile(r"(?:his|her|their|its)(?= (?!an? |the |in |on |at |not |\w+(?:ing|ed) ))", re.IGNORECASE)
_THING = re.compile(r"it(?:(['’]?s)\b|(?= ))", re.IGNORECASE)
_WEATHER_OR_TIME = re.compile(
    r"it['’]?s?(?: is| was| has)? (?:been |so |really |very |getting |too |not )*(?:\w+ing|hot|cold|late|early|sunny"
    r"|ok|okay|fine|time|true|hard|easy|just|me|my|that|like|a (?:long|good|nice|bad)|important|turns|seems|depends)\b",
    re.IGNORECASE,
)
_SU = re.compile(r"sus? (\w+(?: (?:favorit|preferid)\w+)?)(?= (?:es|son|se) )", re.IGNORECASE)
# Spanish leaves the subject out. These verbs are in the third person, and seldom impersonal.
_HE_OR_SHE_DOES = re.compile(
    r"(?:(?:no|ya no|tambien|ahora) )?(?:se llama|tiene|vive|trabaja|estudia|toma|usa|lleva|juega|cumple|odia|prefiere"
    r"|necesita|padece|sufre|pesa|mide|calza|nacio|va al?|puede (?:comer|tomar)|come|le (?:gusta|encanta|da|tiene)n?"
    r"|es (?!\w+ (?:que|\w+[aei]r)\b)"
    r"(?!que|verdad|muy|tarde|hora|importante|lo |mi |mejor|broma|por|para|una? (?:pena|lastima)))\b"
)
_ASKED_OF = re.compile(r"\b(?:s?he|they|(his|her|their)(?= \w)|him|her|them|ella|él)\b", re.IGNORECASE)
_MY_OBJECT = re.compile(
    r"((?:i|we)?(?:['’]?ve)? ?(?:take|use|have|had|own|drive|wear) )(?:it|one|them)\b", re.IGNORECASE
)
_THAT_IS = re.compile(
    r"(?:that|it)(?:['’]?s| is)(?= (?:what|where|who|all|my|our) )"
    r"|(?:(?:ah[ií]|all[ií]|eso) )?(es)(?= (?:donde|(?:lo|el|la) que?) )",
    re.IGNORECASE,
)
_NAMING = wordset("is es called named llama ,")
_WOMEN = wordset("""mother daughter sister wife girlfriend grandmother granddaughter aunt niece prima suegra
    cunada nuera stepmother stepdaughter godmother goddaughter""")
_MEN = wordset("""father son brother husband boyfriend grandfather grandson uncle nephew suegro cunado yerno
    stepfather stepson godfather godson""")
_OWNING = locales.words("verbs.owning")


def resolved(text: str, previous: str) -> str:
    """Returns the text with its opening pronoun, or its omitted Spanish subject, filled in from `previous`."""
    before = parse(previous)
    if previous.endswith("?") and (told := _after_a_question(text, before)):
        return told
    if (found := _PERSON.match(text)) and not _is_a_name(found, text) and (someone := _person_meant(before, found[0])):
        return someone + {"": "", "s": "'s", "re": " are"}[(found[1] or "").lstrip("'’").lower()] + text[found.end() :]
    if found := _POSSESSIVE.match(text):
        owner = _thing_meant(before) if found[0].lower() == "its" else _person_meant(before, found[0])
        return f"{owner}'s{text[found.end() :]}" if owner else text
    if (found := _THING.match(text)) and not _WEATHER_OR_TIME.match(text) and (thing := _thing_meant(before)):
        return thing + (" is" if found[1] else "") + text[found.end() :]
    if before.language != "es" or not (someone := _person_meant(before)):
        return text
    if found := _SU.match(text):
        return f"{found[1]} de {someone}{text[found.end() :]}"
    if does := _HE_OR_SHE_DOES.match(parse(text).plain):
        return f"{'a ' * ('le' in does[0].split())}{someone} {text[0].lower()}{text[1:]}"
    return text


def resolved_in_question(question: str, previous: str) -> str:
    """Returns the question with its pronoun filled in: "where does she live?" after a fact about a sister."""
    found, asked = _ASKED_OF.search(question), parse(question)
    if not found or _is_a_name(found, question) or asked.kin or _names(asked):
        return question
    if not (someone := _person_meant(parse(previous), found[0])):
        return question
    return question[: found.start()] + someone + ("'s" if found[1] else "") + question[found.end() :]


def _is_a_name(pronoun: re.Match[str], text: str) -> bool:
    """Whether "Ella" is a name and not the Spanish pronoun: in English, or before a surname."""
    has_surname = text[pronoun.end() :].lstrip()[:1].isupper()
    return pronoun[0].lower().startswith("ella") and (parse(text).language != "es" or has_surname)


def _after_a_question(text: str, question: Statement) -> str:
    """Replaces the pronoun with the question's last words, or returns "" if that does not apply.

    In "can I have grapefruit on warfarin? I take it daily", "it" is warfarin.
    """
    last = [*takewhile(lambda token: token.kind == "word", reversed(question.tokens))][::-1]
    if not 0 < len(last) <= 3 or len(last) == len(question.tokens):
        return ""
    thing = " ".join(token.typed for token in last)
    if found := _MY_OBJECT.match(text):
        return f"{found[1]}{thing}{text[found.end() :]}"
    if found := _THAT_IS.match(text):
        return f"{thing} {'es' if found[1] else 'is'}{text[found.end() :]}"
    is_a_name = all(token.is_capitalised for token in last) and not question.kin and len(_names(question)) <= 1
    found = _PERSON.match(text)
    is_meant = found and is_a_name and not _is_a_name(found, text)
    return f"{thing}{(' is' if found[1] else '')}{text[found.end() :]}" if found and is_meant else ""


def _person_meant(statement: Statement, pronoun: str = "") -> str:
    """Returns the one person in the statement whom the pronoun can mean, or ""."""
    tokens, words, names = statement.tokens, statement.words, _names(statement)
    people = [index for index, token in enumerate(tokens) if token.kind == "person"]
    if not people:
        is_named = (
            len(statement.subject) == 1
            and statement.subject[0].is_capitalised
            and not statement.subject[0].has_apostrophe_s
        )
        if is_named and not names and _agrees(pronoun, ""):
            return statement.subject[0].typed
        is_introduced = words[:1] in (("my",), ("our",), ("mi",)) and names == [(statement.verb_at or 0) + 1]
        return _subject(statement) if is_introduced and _agrees(pronoun, "") else ""
    at = people[0]
    start = at - 1 - (at > 1 and tokens[at - 1].kind == "contrast")  # "my younger son"
    is_of_theirs = tokens[at].has_apostrophe_s and words[at + 1 : at + 2] not in (
        ("name",),
        ("called",),
        ("a",),
        ("an",),
    )
    has_others = any(index != at + 1 and words[index - 1] not in _NAMING for index in names)
    # "My sister had a girl": the next clause may be about either.
    has_others |= any(
        word in lexicon.INDEFINITES and verb not in lexicon.COPULAS for verb, word in pairwise(words[at + 1 :])
    )
    is_mine = words[start] in lexicon.POSSESSIVES or (words[start] in lexicon.INDEFINITES and not statement.subject)
    if len(people) > 1 or at == 0 or is_of_theirs or has_others or not (is_mine and _agrees(pronoun, words[at])):
        return ""
    mine = ("mis" if words[at].endswith("s") else "mi") if statement.language == "es" else "my"
    # With the name, since there may be another friend.
    called = [*tokens[start + 1 : at + 1], *(tokens[index] for index in names[:1])]
    return " ".join([mine, *(token.bare for token in called)])


def _names(statement: Statement) -> list[int]:
    """Returns the index at which each possible person's name begins. A name after "in" or "to" is a place."""
    tokens = statement.tokens
    return [
        index
        for index, (before, token) in enumerate(pairwise(tokens), 1)
        if token.is_name and not (index > 1 and before.is_capitalised)
        if before.word not in ("in", "at", "en", "from", "a", "an", "the", "to")
    ]


def may_mean(pronoun: str, description: str) -> bool:
    """False if the description names a relative of the other sex, or several people where the pronoun is one."""
    return all(_agrees(pronoun, token.word) for token in parse(description).tokens if token.kind == "person")


def _agrees(pronoun: str, person: str) -> bool:
    said, key = "".join(parse(pronoun).words[:1]), lexicon.KIN.get(person, "")
    is_several = (person.endswith("s") and person != "boss") or person == "children"
    if said in ("they", "theyre", "their", "them", "ellos", "ellas"):
        return is_several
    return not is_several and key not in (_MEN if said in ("she", "shes", "her", "ella") else _WOMEN if said else ())


def _thing_meant(statement: Statement) -> str:
    at, words = statement.verb_at, statement.words
    if at is None or statement.kin:
        return ""
    if words[0] in lexicon.DETERMINERS:
        return _subject(statement)
    article = next((index for index, word in enumerate(words) if word in ("a", "an")), 0)
    owned = [token for token in statement.tokens[article + 1 :] if token.word != "new"]
    is_plain = 0 < len(owned) <= 3 and all(token.kind != "empty" for token in owned)
    is_owned = article and words[article - 1] in _OWNING and is_plain
    return " ".join(["my", *(token.typed for token in owned)]) if is_owned else ""


def _subject(statement: Statement) -> str:
    tokens = [token for token in statement.tokens[: statement.verb_at or 0] if token.word != "se"]
    return " ".join([tokens[0].word, *(token.typed for token in tokens[1:])]) if 1 < len(tokens) <= 5 else ""
