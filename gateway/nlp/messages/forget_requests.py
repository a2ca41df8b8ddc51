"""Parses requests to forget and to undo."""

import re
from typing import NamedTuple

from gateway.nlp import lexicon, locales
from gateway.nlp.commands import PLEASE, to_remember
from gateway.nlp.parsing.clauses import sentences, without_lead_in
from gateway.nlp.parsing.statement import parse

LONGEST_REQUEST = 2000

_OPENING = locales.phrases("commands.please", "forget.opening")
_FORGET = locales.phrases("forget.forget")
_DELETE = locales.phrases("forget.delete")
_REMOVE = locales.phrases("forget.remove")
_REQUEST = re.compile(
    rf"(?:^|(?:, | [-–—] |,? so |,? as[ií] que ))¿?(?:{_OPENING}[ ,]+){{0,4}}"
    rf"(?:(?P<forget>{_FORGET})|(?P<delete>{_DELETE})|{_REMOVE})\b[ ,:]*(?P<what>.+)",
    re.IGNORECASE,
)
_REVERT = locales.phrases("forget.undo")
_TAKE_BACK = locales.phrases("forget.take_back")
_JUST_NOW = locales.phrases("forget.just_now", "commands.please")
_OBJECTION = locales.phrases("forget.objection")
_UNDO = re.compile(
    rf"¿?(?:(?:{_OPENING}|{_OBJECTION})[ ,]+){{0,4}}(?:{_REVERT}|{_TAKE_BACK})(?:,? {_JUST_NOW}){{0,4}}"
    r"(?:[ .!?]*$|, (?:and |y )?| (?:and|y|[-–—]) )",
    re.IGNORECASE,
)
_REMARKS = locales.words("forget.remarks")
_QUOTED = re.compile(r"""(?:that |que )?["“«']([^"“”«»]+)["”»'][ .!]*""", re.IGNORECASE)
_SECOND = re.compile(rf"""([^"“«]+?),? (?:and|y) ((?:{PLEASE} )?{_FORGET} [^"”»]+)""", re.IGNORECASE)
_NOT_TO = re.compile(r"\bno (?:olvid|borr|elimin|quit|sac)", re.IGNORECASE)
_FROM_MEMORY = re.compile(r" (?:from (?:your |my |the )?(?:memory|records?|notes)|de (?:tu|la) memoria)\b", re.I)
_OF_WHAT_WAS_SAID = re.compile(r"(?:the fact|what|everything|anything|lo (?:del?|que)|todo (?:lo|sobre|del?))\b", re.I)
_OWN = re.compile(r"(?:my|mis?|that|que|eso)\b", re.IGNORECASE)
_COURTESY = locales.phrases("commands.please", "forget.courtesy")
_ENDING = re.compile(rf"(?:,? {_COURTESY}){{1,4}}$", re.IGNORECASE)

_TOLD = locales.phrases("forget.told")
_ABOUT = locales.phrases("forget.about")
_INTRODUCTION = re.compile(
    rf"(?:(?:(?:what|that|lo que) )?{_TOLD}(?: (?:{_ABOUT}|that))? |about |abt |that |del? |(?:lo|eso) (?:del?|sobre) "
    rf"|(?:the|that) (?:fact|bit|part|thing|stuff|note|info|information) (?:that|about|on) ){{0,3}}",
    re.IGNORECASE,
)
_EVERYTHING = re.compile(
    rf"(?:every ?thing|anything|all|todo(?: lo)?|tod[oa]s?)\b(?: (?:that |que )?{_TOLD})?"
    rf"(?: (?:the )?(?:stuff|facts|info|things|notes)| l[oa]s? (?:datos|cosas|info\w*))?(?: {_ABOUT}\b)? ?(.*)",
    re.IGNORECASE,
)
_ANYTHING_ABOUT = re.compile(rf"\b{locales.phrases('forget.anything')} {_ABOUT} (?!esto\b)([^,.;!?]+)", re.IGNORECASE)
_THE_LAST_THING = re.compile(
    rf"that|this|eso|esto|lo [uú]ltimo|(?:the|that|my) last (?:thing|one|bit|message)(?: {_TOLD})?"
    rf"|(?:what|lo que) {_TOLD}",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(r",? (?:and|y|e|&|plus|but|pero|because|porque|since|[-–—]) (?:also |tambi[eé]n )?|, ", re.I)
_AND = re.compile(r",? (?:and|y|e|&|plus) ", re.IGNORECASE)
_AGAIN = re.compile(rf"(?:{_FORGET}|{_DELETE}) ", re.IGNORECASE)
_ANOTHER_REQUEST = re.compile(rf"{locales.phrases('forget.another_request')}\b|¿", re.IGNORECASE)


class ForgetRequest(NamedTuple):
    """One request to forget."""

    description: str  # empty for "forget that"
    is_plain: bool = True  # False for "delete the photos", which may not be about memory at all


class Requests(NamedTuple):
    """The requests to forget and to undo in one message."""

    forget: list[ForgetRequest]
    undo: bool
    rest: str  # the text without the requests


def requests_in(text: str) -> Requests:
    """Returns the requests to forget and undo in the text, and the text that is left without them."""
    forget, undo, before = list[ForgetRequest](), False, ""
    for sentence in dict.fromkeys(sentences(text)):
        said = without_lead_in(sentence[:LONGEST_REQUEST])
        if found := _UNDO.match(said):
            undo, text = True, text.replace(sentence, said[found.end() :], 1)
        elif asked := _second_request_in(said) or (to_remember(said) is None and request_in(said)):
            request, leading, following = asked
            if not request.description and _is_a_statement(leading or before):
                # "My locker is 212. Actually, forget that."
                text, leading = text if leading else text.replace(before, "", 1), ""
            else:
                forget.append(request._replace(is_plain=request.is_plain or not request.description))
            text = text.replace(sentence, ". ".join(filter(None, [leading, following])), 1)
        else:
            before = sentence
            continue
        before = ""
    return Requests(forget, undo, text)


def opens_with_a_request(text: str) -> bool:
    return bool(_REQUEST.match(text))


def names_the_memory(text: str) -> bool:
    """True for "erase it from your memory", which asks for more than taking it off a list or the agenda."""
    return bool(_FROM_MEMORY.search(text))


def means_last_change(text: str) -> bool:
    """True for "undo", which means the last change. False for "scratch that", which means what was just said."""
    return bool(re.search(_REVERT, text, re.IGNORECASE))


def request_in(sentence: str) -> tuple[ForgetRequest, str, str] | None:
    """Returns the request with the text before and after it, or None. "Forget it" only means "never mind"."""
    found = _REQUEST.search(sentence)
    if not found or _NOT_TO.search(sentence, 0, found.start("what")):
        return None
    what, is_of_memory = _FROM_MEMORY.subn("", found["what"])
    is_of_memory = is_of_memory or bool(_OF_WHAT_WAS_SAID.match(what))
    is_quoted = parse(what).opens_with(lexicon.SELF | {"que"})  # "remove I hate celery"
    if not (found["forget"] or is_of_memory or ((found["delete"] or is_quoted) and not found.start())):
        return None
    is_plain = not found.start() and bool(found["forget"] or is_of_memory or _OWN.match(what))
    quoted = _QUOTED.fullmatch(what)
    what, rest = (quoted[1], "") if quoted else _split_off_next_clause(what)
    what = _ENDING.sub("", what.rstrip(" .!?"))
    description = "" if _THE_LAST_THING.fullmatch(what) else _without_introduction(what)
    if description.lower() in ("it", "that", "eso") or not any(character.isalnum() for character in what):
        return None
    return ForgetRequest(description, is_plain), sentence[: found.start()], rest


def things_in(description: str) -> list[str]:
    """Splits "my locker, my gym and that I smoke" into one description for each thing."""
    pieces = (_AGAIN.sub("", each) for each in _SEPARATOR.split(description))
    return [*filter(None, map(_without_introduction, pieces))]


def topic_in(description: str) -> str | None:
    """Returns "Acme" for "everything about Acme", "" for "everything" alone, and None for any other description."""
    found = _EVERYTHING.fullmatch(description)
    return found[1] if found else None


def topics_anywhere_in(text: str) -> list[str]:
    """Returns "Vanesa" for "no quiero que quede nada de Vanesa, bórralo todo"."""
    topics = _ANYTHING_ABOUT.findall(_FROM_MEMORY.sub("", text))
    return [each for each in topics if not _THE_LAST_THING.fullmatch(each)]


def _second_request_in(sentence: str) -> tuple[ForgetRequest, str, str] | None:
    """Returns the request that follows a "remember": "remember that I drive a Kia and forget my locker"."""
    found = _SECOND.fullmatch(sentence)
    if found and to_remember(sentence) is not None and (asked := request_in(found[2])):
        return asked[0]._replace(is_plain=False), found[1], asked[2]
    return None


def _is_a_statement(text: str) -> bool:
    """Whether the text states something, as opposed to commenting on the last reply ("no, that is wrong")."""
    said = parse(text[:LONGEST_REQUEST])
    return len(said.content) >= 2 and _REMARKS.isdisjoint(said.words[:2]) and not text.endswith("?")


def _without_introduction(what: str) -> str:
    introduction = _INTRODUCTION.match(what)
    return what[introduction.end() :].strip() if introduction else what


def _split_off_next_clause(what: str) -> tuple[str, str]:
    """Splits the description from a new clause that follows it: "forget my address, I live in Porto now"."""
    separators = [*_SEPARATOR.finditer(what)][:20]
    for separator, end in zip(separators, [*(each.start() for each in separators[1:]), len(what)], strict=False):
        before, after = what[: separator.start()], what[separator.end() : end]
        if _ANOTHER_REQUEST.match(after) or to_remember(after) is not None:
            return before, what[separator.end() :]
        piece = parse(after)
        is_described = _AGAIN.match(after) or _without_introduction(after) != after.strip()
        is_described = is_described or piece.opens_with(lexicon.QUESTION_WORDS)
        has_subject = piece.opens_with(lexicon.SELF | lexicon.PRONOUNS)
        is_clause = has_subject or bool(piece.verb_at) or (piece.verb_at == 0 and piece.language == "es")
        continues = _AND.match(separator[0]) and re.match(r"(?:that|(?:de )?que) ", before, re.IGNORECASE)
        if is_clause and not (is_described or continues):
            return before, what[separator.end() :]
    return what, ""
