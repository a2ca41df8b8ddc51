"""Puts back who or what a clause is about, when the one before leaves no doubt."""

import re

from gateway.language import lexicon
from gateway.language.statement import Statement, parse

_PERSON = re.compile(r"(?:s?he|they|[eé]l(?= (?:es|tiene|va|vive|no)\b)|ell[ao]s?)(?:(['’]?s|['’]re)\b|(?= ))", re.I)
_POSSESSIVE = re.compile(r"(?:his|her|their|its)(?= (?!an? |the |in |on |at |not |\w+(?:ing|ed) ))", re.IGNORECASE)
_THING = re.compile(r"it(?:(['’]?s)\b|(?= ))", re.IGNORECASE)
_WEATHER_OR_TIME = re.compile(
    r"it['’]?s?(?: is| was| has)? (?:been |so |really |very |getting |too |not )*(?:\w+ing|hot|cold|late|early|sunny"
    r"|ok|okay|fine|time|true|hard|easy|just|me|my|that|like|a (?:long|good|nice|bad)|important|turns|seems|depends)\b",
    re.IGNORECASE,
)
_SU = re.compile(r"(sus?) (\w+)(?= (?:es|son|se|favorit|preferid))", re.IGNORECASE)
# Spanish leaves the subject out. These verbs are in the third person, and seldom impersonal.
_HE_OR_SHE_DOES = re.compile(
    r"(?:(?:no|ya no|tambien|ahora) )?(?:se llama|tiene|vive|trabaja|estudia|toma|usa|lleva|juega|cumple|odia|prefiere"
    r"|necesita|padece|sufre|pesa|mide|calza|nacio|va al?|puede (?:comer|tomar)|come|le (?:gusta|encanta|da|tiene)n?"
    r"|es (?!que|verdad|muy|tarde|hora|importante|lo |mi |mejor|broma|por|para|una? (?:pena|lastima)))\b"
)
_ASKED_OF = re.compile(r"\b(?:s?he|they|(his|her|their)(?= \w)|him|her|them|ella|él)\b", re.IGNORECASE)
_OWNING = lexicon.wordset("have has got bought own drive adopted ive weve tengo tenemos compre compramos")


def resolved(text: str, previous: str) -> str:
    before = parse(previous)
    someone = _someone(before)
    if (found := _PERSON.match(text)) and someone:
        return someone + {"": "", "s": "'s", "re": " are"}[(found[1] or "").lstrip("'’").lower()] + text[found.end() :]
    if found := _POSSESSIVE.match(text):
        owner = someone or (_something(before) if found[0].lower() == "its" else "")
        return f"{owner}'s{text[found.end() :]}" if owner else text
    if (found := _THING.match(text)) and not _WEATHER_OR_TIME.match(text) and (thing := _something(before)):
        return thing + " is" * bool(found[1]) + text[found.end() :]
    if not someone or before.language != "es":
        return text
    if found := _SU.match(text):
        rest = re.match(r"(?: (?:favorit|preferid)\w+)?", text[found.end() :])
        end = found.end() + (rest.end() if rest else 0)
        return f"{text[found.start(2) : end]} de {someone}{text[end:]}"
    if does := _HE_OR_SHE_DOES.match(parse(text).plain):
        return f"{'a ' * bool(re.search(r'(?:^| )le ', does[0]))}{someone} {text[0].lower()}{text[1:]}"
    return text


def resolved_in_question(question: str, previous: str) -> str:
    """ "Where does she live?", after something about a sister."""
    someone, asked = _someone(parse(previous)), parse(question)
    if not someone or asked.kin or any(token.is_capitalised and token.kind == "word" for token in asked.tokens[1:]):
        return question
    return _ASKED_OF.sub(lambda found: someone + "'s" * bool(found[1]), question, count=1)


def _someone(statement: Statement) -> str:
    tokens, words = statement.tokens, statement.words
    people = [index for index, token in enumerate(tokens) if token.kind == "person"]
    if len(people) == 1 and (at := people[0]):
        start = at - 1 - (at > 1 and tokens[at - 1].kind == "contrast")  # "my younger son"
        is_theirs = tokens[at].has_clitic and at + 1 < len(tokens) and words[at + 1] not in ("name", "called")
        if words[start] in lexicon.POSSESSIVES | lexicon.INDEFINITES and not (is_theirs and _ends_in_a_name(statement)):
            mine = ("mis" if words[at].endswith("s") else "mi") if statement.language == "es" else "my"
            return " ".join([mine, *(re.sub("['’]s$", "", token.typed) for token in tokens[start + 1 : at + 1])])
    if people:
        return ""
    if len(statement.subject) == 1 and statement.subject[0].is_capitalised:
        return re.sub("['’]s$", "", statement.subject[0].typed)
    is_introduced = words[:1] in (("my",), ("our",), ("mi",)) and _ends_in_a_name(statement)
    return _subject(statement) if is_introduced and words[statement.verb_at or 0] in ("is", "es", "llama") else ""


def _ends_in_a_name(statement: Statement) -> bool:
    return statement.tokens[-1].is_capitalised and statement.tokens[-1].kind == "word"


def _something(statement: Statement) -> str:
    at, words = statement.verb_at, statement.words
    if at is None or statement.kin:
        return ""
    if words[0] in lexicon.POSSESSIVES | lexicon.ARTICLES:
        return _subject(statement)
    article = next((index for index, word in enumerate(words) if word in ("a", "an")), 0)
    owned = [token for token in statement.tokens[article + 1 :] if token.word != "new"]
    is_plain = 0 < len(owned) <= 3 and all(token.kind != "empty" for token in owned)
    is_owned = article and words[article - 1] in _OWNING and is_plain
    return " ".join(["my", *(token.typed for token in owned)]) if is_owned else ""


def _subject(statement: Statement) -> str:
    tokens = [token for token in statement.tokens[: statement.verb_at or 0] if token.word != "se"]
    return " ".join([tokens[0].word, *(token.typed for token in tokens[1:])]) if 1 < len(tokens) <= 5 else ""
