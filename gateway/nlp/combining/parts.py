"""Splits two questions that were typed as one."""

import re
from collections.abc import Sequence

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.combining.inquiry import ASKING
from gateway.nlp.comparing.subjects import name_of
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import read

_JOINT = re.compile(r"\s*(?:,? (?:and also|and|y|e|also|plus)\b|[+&,;])\s*[¿]?", re.IGNORECASE)
_REST = re.compile(r"(?:, [^,.?!\n]{1,30}){0,4},? (?:and|y|e|or|o|[+&]) (?P<things>[^,.?!\n]{1,60})(?=[.?!\n]|$)")
_THEIRS = locales.synonyms("combining.pronouns")
_OPENING = lexicon.QUESTION_WORDS | lexicon.AUXILIARIES
_LEADING = _OPENING | lexicon.PREPOSITIONS | lexicon.DETERMINERS | {"a"}


def whole_questions(questions: Sequence[str], message: str, nlp: LoadedModels) -> list[str]:
    """Returns the questions of a message, each with its own subject and with all the things that it names."""
    found: list[str] = []
    for each in (part for question in _rejoined(questions, message) for part in _separate(question)):
        found.append(with_subject(each, found[-1], nlp) if found else each)
    return found


def _rejoined(questions: Sequence[str], message: str) -> list[str]:
    """Undoes a split between two things that one question names, as in "how much are the rent and the gym?"."""
    joined: list[str] = []
    for each in questions:
        if joined and each in joined[-1] and joined[-1] not in questions:
            continue
        both = re.search(rf"{re.escape(joined[-1])}(?<=\w) (?:\w+ )?{re.escape(each)}", message) if joined else None
        if both and not parse(each).has_any(lexicon.QUESTION_WORDS):
            joined.pop()
            each = both[0]
        rest = _REST.match(message.partition(each)[2])
        tail = parse(rest["things"] if rest else "")
        is_a_thing = tail.text in questions or (0 < len(tail.content) <= 4 and tail.verb_at is None)
        is_cut = is_a_thing and not tail.has_any(_OPENING)
        joined.append(each + rest[0] if rest and is_cut else each)
    return joined


def _separate(question: str) -> list[str]:
    """Splits where a new question word follows "and"."""
    for joint in _JOINT.finditer(question):
        first, rest = question[: joint.start()], question[joint.end() :]
        words = parse(rest).words
        opening = words[1:2] if words and words[0] in lexicon.PREPOSITIONS | {"a"} else words[:1]
        is_asked = parse(first).has_any(_OPENING) or joint[0].strip() != ","
        has_a_topic = any(each.word not in ASKING for each in parse(rest).content) or parse(rest).has_any(
            _THEIRS.keys()
        )
        if is_asked and parse(first).content and (has_a_topic or len(words) > 2) and not _OPENING.isdisjoint(opening):
            return [first, *_separate(rest)]
    return [question]


def with_subject(question: str, before: str, nlp: LoadedModels) -> str:
    """Returns "what is Clover on" for "what is she on", and fills in the subject that Spanish leaves out."""
    said, earlier = parse(question), read(before, nlp)
    subject = re.sub("['’]s$", "", " ".join(earlier.subjects))
    if not subject and len(said.content) == 1:  # "cuál es mi pasaporte y cuándo caduca"
        nouns = [each.bare for each in parse(before).content if each.key != "number" and earlier.labels]
        subject = "".join(nouns[-1:])
    if not subject or said.kin:
        return question
    if parse(subject).kin:
        subject = f"{'mi' if said.language == 'es' else 'my'} {subject}"
    for word in said.tokens:
        if word.word in _THEIRS and word.word != "su" and (word.word, said.language) != ("ella", "en"):
            is_possessive = _THEIRS[word.word] == "his" or word.has_apostrophe_s
            return " ".join(subject + "'s" * is_possessive if each is word else each.typed for each in said.tokens)
    is_spanish = said.has_any({"su"}) or (said.language == "es" and said.has_any(lexicon.QUESTION_WORDS))
    is_left_out = is_spanish and not said.is_in_first_person and not said.has_any(lexicon.ARTICLES)
    if is_left_out and not name_of(" ".join(read(question, nlp).subjects)):
        return f"{question.rstrip('? ')} {'de ' * said.has_any({'su'})}{subject}"
    return question


def alternatives(question: str) -> list[str]:
    """Returns a question for each thing in "what's my plate and garage code?" or "where do Ana and Luis live?"."""
    first, *others = _JOINT.split(question.rstrip("? "))
    if (
        not others
        or len(others) > 4
        or parse(question).has_any({"or", "o"})
        or not all(parse(each).content for each in (first, *others))
    ):
        return []
    if any(parse(each).has_any(lexicon.QUESTION_WORDS) for each in others):
        return []
    words, last = first.split(), others[-1].split()
    stem = next((at for at, each in enumerate(words) if parse(each).content), 0)
    if (
        len(parse(first).content) > 1
        and len(parse(others[0]).content) == 1
        and not parse(others[0]).opens_with(_LEADING - {"a"})
    ):
        stem = len(words) - 1  # "where do I keep the drill and ladder"
    while (
        stem
        and parse(others[0]).opens_with(lexicon.DETERMINERS)
        and parse(words[stem - 1]).has_any(lexicon.DETERMINERS)
    ):
        stem -= 1
    is_a_name = len(words) - stem == 1 and (
        any(e.is_someone for e in parse(words[-1]).content[:1]) or parse(last[-1]).verb_at == 0
    )
    ending = last[1:] if is_a_name else []
    middle = [" ".join([*words[:stem], each, *ending]) for each in others[:-1]]
    return [" ".join([*words, *ending]), *middle, " ".join([*words[:stem], *last])]
