"""Interprets replies that depend on earlier text.

They are the answer to the owner's own question, a report that a task is done, and the answer to
"which?": "2", "both", "los dos", "all but 3", "the Lyon one", "no".
"""

import re
from collections.abc import Sequence

from gateway.nlp import locales
from gateway.nlp.parsing.numbers import ORDINALS
from gateway.nlp.parsing.statement import Token, parse
from layers.words import words

_ASKS_FOR_A_VALUE = [
    (re.compile(r"(?:who|what|when|where)(?:['’]?s| is) ((?:my|our|the) [^,?]+?)(?: again)?\??", re.I), "{} is {}"),
    (re.compile(r"¿?(?:cu[aá]l|qui[eé]n|cu[aá]ndo) es ((?:mi|el|la|nuestr[oa]) [^,?]+)\??", re.I), "{} es {}"),
    (re.compile(r"¿?c[oó]mo se llama ((?:mi|el|la|nuestr[oa]) [^,?]+)\??", re.I), "{} se llama {}"),
]
_IT_IS = re.compile(r"^(?:(?:it|he|she|that)(?:['’]?s| is)|es|se llama) ", re.IGNORECASE)
_NO_ANSWER = re.compile(
    r"(?:thanks?|thx|gracias|and|y|ok|okay|vale|hi|hello|hola|good|buen\w+|never|no)\b", re.IGNORECASE
)
_IS_DONE = re.compile(
    r"(?:ya (?:he|hemos|\w+[ei])|(?:i |ive |im |we )?(?:just |already |finally )?(?:done|(?!need|feed)\w+ed)) "
    r"|(?:(?!\b(?:get|be|have)\b).)* done$"
)
LONGEST_FRAGMENT = 5
_ALL = locales.words("replies.all")
_YES = locales.words("replies.yes")
_NO = locales.words("replies.no")
_EXCEPTING = locales.words("replies.except")
_EXCEPT = re.compile(rf"\b(?:{'|'.join(sorted(_EXCEPTING))})(?: not)?\b")
_PADDING = locales.words("replies.padding")


def answered(question: str, message: str) -> str | None:
    """Returns the fact made by a question and its answer ("who is my dentist?", "Dr Okafor"), or None."""
    value = _IT_IS.sub("", message.rstrip(".! "))
    is_plain_answer = value != message.rstrip(".! ") or len(value.split()) > 1 or any(map(str.isdigit, value))
    if is_plain_answer and is_a_value(value) and not _NO_ANSWER.match(value):
        for pattern, template in _ASKS_FOR_A_VALUE:
            if found := pattern.fullmatch(question):
                return template.format(found[1], value)
    return None


def reports_done(text: str) -> bool:
    return bool(_IS_DONE.match(parse(text).plain))


def is_a_value(text: str) -> bool:
    """Whether the text is only a name, a number, a code or a date."""
    fragment = parse(text[:200])
    is_short = fragment.verb_at is None and len(fragment.tokens) <= LONGEST_FRAGMENT and "?" not in text
    return is_short and bool(fragment.content) and all(value_kind(token) != "word" for token in fragment.content)


def value_kind(token: Token) -> str:
    """Returns "figure", "weekday", "month", "contrast", "name" or "word"."""
    if token.is_value or token.kind == "contrast":
        return "figure" if token.kind in ("number", "code") else token.kind
    return "name" if token.is_capitalised else "word"


def chosen_in(answer: str, options: Sequence[str], *, yes_means_all: bool) -> list[int] | None:
    """Returns the indexes of the chosen options: empty for "no", and None if the answer is about something else.

    Raises ValueError if the answer is ambiguous or picks something that was not offered.
    """
    answer = re.sub(r"\b(\d\d?) ?(?:-|to|al?) ?(\d\d?)\b", _expand_range, answer.lower())
    answer = re.sub(r"^(s(?=[ií])|ye|n)([íiso])\2+\b", r"\1\2", answer)  # "siii", "yess", "nooo"
    head, *excepted = _EXCEPT.split(" ".join(words(answer)), 1)
    said, everything = [word for word in head.split() if word not in _PADDING], [*range(len(options))]
    if said and _NO.issuperset(said):
        return []
    if is_only_an_ok(answer) and len(head.split()) > 1:  # "ok thanks"
        return None
    if head in ("forget it", "olvidalo"):  # it may mean "yes", or "never mind"
        raise ValueError(answer)
    named = [word for word in said if word not in _YES]
    is_all = not _ALL.isdisjoint(named) or bool(re.search(r"\bl[oa]s (?:dos|tres|cuatro|cinco|\d+)$", head.strip()))
    if is_all and all(word in _ALL or _number(word) for word in named):
        left_out = chosen_in(excepted[0], options, yes_means_all=False) if excepted else []
        is_miscounted = any((2 if word == "both" else _number(word)) not in (None, len(options)) for word in named)
        if left_out is None or is_miscounted:
            raise ValueError(answer)
        return [index for index in everything if index not in left_out]
    if not named and (said or head.strip() == "y" or re.match(r"(?:delete|erase|remove|borra)|.* them", head)):
        if excepted:
            return chosen_in(f"all but {excepted[0]}", options, yes_means_all=False)
        if not yes_means_all:
            raise ValueError(answer)
        return everything
    return None if excepted or "?" in answer else _selected(named, options)


def is_only_an_ok(answer: str) -> bool:
    return bool(re.fullmatch(r"(?:ok|okay|vale)(?: (?:thanks|thank you|thx|gracias))?", " ".join(words(answer))))


def is_only_a_choice(answer: str) -> bool:
    """Whether the answer has only numbers and words such as "all", and so quotes none of the options."""
    known = _PADDING | _YES | _ALL | _EXCEPTING
    return all(word in known or _number(word) is not None for word in words(answer))


def _selected(said: list[str], options: Sequence[str]) -> list[int] | None:
    """Returns the indexes chosen by number, or by words that only one option has ("the Lyon one"), or None."""
    said = said[:-1] if len(said) > 1 and said[-1] in ("one", "ones") and not _is_counting(said) else said
    numbers = [len(options) if word in ("last", "ultimo", "ultima") else _number(word) for word in said]
    if said and all(number is not None for number in numbers):
        if not all(number and number <= len(options) for number in numbers):
            raise ValueError(said)
        return sorted({number - 1 for number in numbers if number})
    named = parse(" ".join(said))
    if len(options) < 2 or not named.content or len(said) > 3 or named.verb_at is not None or named.is_negated:
        return None
    holding = [index for index, option in enumerate(options) if all(map(parse(option).has, named.content))]
    return holding if len(holding) == 1 and _NO.isdisjoint(said) else None


def _is_counting(said: Sequence[str]) -> bool:
    """Whether a final "one" is a number: true for "three and one", false for "the third one"."""
    return _number(said[-2]) is not None and said[-2] not in ORDINALS


def _number(word: str) -> int | None:
    key = {"one": "1", "uno": "1"}.get(word) or "".join(token.key for token in parse(word).tokens)
    return int(key) if key.isdecimal() and len(key) < 10 else None


def _expand_range(span: re.Match[str]) -> str:
    return " ".join(map(str, range(int(span[1]), int(span[2]) + 1)))
