"""Splits the text after "remind me" into separate reminders and other remarks. The patterns match folded text."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from gateway.nlp import lexicon
from gateway.nlp.lexicon import any_of
from gateway.nlp.parsing.statement import parse
from gateway.nlp.when.clock import HOUR
from gateway.nlp.when.parts import Calendar, Parts
from gateway.nlp.when.phrases import Phrase, combined, find, fold_aligned, joined, without
from layers.words import wordset

_ASIDE = any_of("also, btw, by the way, fyi, plus, tambien, ademas, por cierto")
_AND = any_of(f"and, n, &, y, e(?= h?i), then, luego, despues(?! de), {_ASIDE}")
_SEPARATOR = re.compile(rf"(?:,| [-+]|(?<=\.m\.)(?= (?:my|i|mi) )| (?:oh |but |pero )?{_AND}(?!\w)){{1,5}} |,(?=[a-z])")
REPORTS = r"(?:that|(?:de )?que|q)\b(?! (?:tengo|hay) que)"  # what follows is quoted, and its times are its own
_ONE_MORE = r"(?:(?:remind me|again|another(?: one)?|otr[oa](?: vez)?|de nuevo) )*"
_BEFORE_A_TIME = re.compile(rf" ?{_ONE_MORE}(?:for )?")
_LINK = re.compile(rf"{_ONE_MORE}(?:to|that|about|(?:de )?que|q|para|sobre)\b")
_TASK_VERBS = lexicon.BARE_VERBS | wordset("""
    email text phone ring message ping reply book pick drop feed water clean wash check order put bring pack set ask
    submit file print post mail charge fill refill return collect fix do see visit grab lock unlock empty defrost follow
    confirm schedule review update prepare prep stretch thank wish invite vote mow transfer back log
""")
_INFINITIVE = re.compile(r"(?:ir|\w+[aei]r)(?:[mst]e|nos)?(?:l[aeo]s?)?")
_NO_INFINITIVES = wordset("""
    her their our your other another dinner paper butter sugar beer car hair chair mother father brother sister
    daughter partner teacher lawyer plumber dryer printer charger computer calendar after mujer alquiler taller lugar
""")
_EMBEDS = re.compile(
    r"\b(?:that|if|whether|what|when|where|how|why|because|tell|ask|say|know|find out|is|are|make sure"
    r"|que|q|si|cuando|donde|porque|(?:decir|preguntar|avisar|contar)(?:les?)?)\b"
)
_QUESTION = re.compile(
    r"¿|(?:what|when|where|who|how|which|why)(?:.?s\b|(?: \w+){0,2} (?:is|are|was|do|does|did|am)\b)"
    r"|(?:do|did|am|have|can) (?:i|you|u)\b|(?:is|are|does) my\b|(?:tell me|dime|cual(?:es)?|donde|quien|cuant[oa]s?)\b"
    r"|(?:cuando|como|a que hora) (?:es|era|se llama|tengo)\b|que (?:\w+ )?(?:es|uso|tomo)\b"
)
_COMMAND = re.compile(
    r"(?:remember|note|recuerda|anota|apunta) (?:that|que|i|i.?m|my \w+(?: \w+)? is)\b"
    r"|(?:(?:please|pls) )?(?:forget|olvida(?:te)?) (?!(?:about )?it\b)"
    r"|(?:[\w'’]+ ){1,5}(?:reminders?|recordatorios?)\b|(?:stop|quit) reminding|deja de recordarme"
)
_SUBJECTS = lexicon.SELF - {"me", "us", "nos"} | lexicon.PRONOUNS | wordset("ill were soy estoy tengo vivo")
_DETERMINERS = lexicon.ARTICLES | lexicon.POSSESSIVES | {"his", "her", "their", "su"}
_EVENT_VERBS = wordset("lands flies departs begins starts ends opens closes llega llegan viene vienen aterriza")
_BEFORE_A_SUBJECT_TIME = re.compile(r"\b(?:for|para|del?|of|is|es|was|from|to|a|my|mi) $")
_HOUR = re.compile(rf" ()({HOUR})")
_MORE_HOURS = re.compile(rf"(?:,? (?:and|y|&)|,) ((?:las? )?)({HOUR}(?:\.\d\d)?)")
_MORE_DAYS = re.compile(r"(?:,? and|,) ()(\d\d?(?:st|nd|rd|th))")
_AFTER_A_TIME = re.compile(r"$|,| (?:and|y|to|that|about|para|que|[ecmp][sd]?t|utc|gmt)\b")
_PARTICLES = wordset("up out off back")


class Piece(NamedTuple):
    """The text from one "and" or comma to the next."""

    separator: str  # the "and" or comma before the piece
    text: str
    words: str  # the text without its time phrases
    when: Parts
    opens_with_time: bool
    ends_with_time: bool


def split(text: str, calendar: Calendar, *, is_strict: bool = False) -> tuple[list[str], list[str]]:
    """Returns a text for each reminder, and the facts, questions and other requests that were among them."""
    text, asides = without_asides(text, calendar, is_strict=is_strict)
    pieces, items = _pieces(_with_omitted_words(text, calendar), calendar), []
    for start, end in pairwise([0, *_cuts(pieces), len(pieces)]):
        first, *rest = pieces[start:end]
        items.append(_shared_verb(pieces[:start], first) + first.text + _text_of(rest))
    return items, asides


def after_conjunction(sentence: str) -> tuple[bool, str]:
    """Returns whether the sentence opens with a word such as "and" or "also", and the rest of it."""
    opening = re.match(rf"(?:{_AND}\b[ ,]*)+", fold_aligned(sentence))
    return bool(opening), sentence[opening.end() if opening else 0 :]


def is_another(sentence: str, calendar: Calendar) -> bool:
    """Whether a sentence that follows a request adds another reminder, as "Also email Raul at 2" does."""
    is_joined, rest = after_conjunction(sentence)
    first = _pieces(rest, calendar)[0]
    said = parse(first.words).words
    if sentence.endswith("?") or not is_a_thing_to_do(first.words) or not {"you", "u"}.isdisjoint(said[:3]):
        return False
    if _opens_a_task(first.words):
        return bool(first.when or is_joined)
    return bool(first.when) and bool(is_joined or not said or (first.when.clocks and said[0] not in _DETERMINERS))


def is_a_thing_to_do(words: str) -> bool:
    """Whether the words can be a reminder's subject, and are not a statement, a question or a command."""
    return bool(_LINK.match(fold_aligned(words))) or not (_is_a_statement(words) or _is_a_request(words))


def own_times(text: str, phrases: Sequence[Phrase]) -> list[Phrase]:
    """Drops time phrases that are part of the subject: "a table for Friday", "call mom, her flight lands at 8"."""
    folded = fold_aligned(text)
    listed = _subject_day_offsets(folded, phrases)
    free = [each for each in phrases if not (_is_part_of_subject(folded, each) or each.start in listed)]
    comma = folded.find(", ", free[0].end) if free else -1
    is_remark = comma > 0 and _is_a_statement(text[comma + 2 :])
    return [each for each in free if each.start < comma] if is_remark else free


def completes(when: Parts, more: Parts) -> bool:
    """Whether the two can be one time, as "tomorrow" and "at 9" can."""
    clashes = (when.gives_the_days and more.gives_the_days) or (when.repeat and more.repeat) or when.ahead
    return not (clashes or ((when.clocks or when.after) and (more.clocks or more.day_parts)))


def _is_part_of_subject(folded: str, phrase: Phrase) -> bool:
    return bool(_BEFORE_A_SUBJECT_TIME.search(folded, max(0, phrase.start - 6), phrase.start))


def _subject_day_offsets(folded: str, phrases: Sequence[Phrase]) -> set[int]:
    """Returns the character offsets of " and Saturday" in "book the hotel for Friday and Saturday"."""
    places: set[int] = set()
    for first, second in pairwise(phrases):
        is_listed = folded[first.end : second.start] in (" and ", " y ", ", ") and not second.parts.clocks
        is_own = folded.startswith("on ", second.start) or _opens_a_task(folded[second.end :].lstrip())
        follows_subject = first.start > 5 and (_is_part_of_subject(folded, first) or first.start in places)
        if is_listed and follows_subject and not is_own:
            places.update(range(first.end, second.end))
    return places


def _with_omitted_words(text: str, calendar: Calendar) -> str:
    """Puts back the word that is left out in "at 8, 2 and 6", "tomorrow 9 EST" and "the 1st and 15th"."""
    folded, phrases = fold_aligned(text), find(text, calendar)
    starts, inside = {each.start for each in phrases}, {at for each in phrases for at in range(each.start, each.end)}
    gaps = []
    for start, end, parts in phrases:
        opens_the_text = parts.gives_the_days and not folded[:start].strip()
        patterns = [_MORE_HOURS] if parts.clocks else [_MORE_DAYS] * (parts.anchor == "date") + [_HOUR] * opens_the_text
        while found := next(filter(None, (each.match(folded, end) for each in patterns)), None):
            if found.start(2) in inside or not (_AFTER_A_TIME.match(folded, found.end()) or found.end() + 1 in starts):
                break
            gaps.append((*found.span(1), "the " if found.re is _MORE_DAYS else "at "))
            end, patterns = found.end(), [_MORE_HOURS if found.re is _HOUR else found.re]
    for start, end, word in reversed(gaps):
        text = text[:start] + word + text[end:]
    return text


def _pieces(text: str, calendar: Calendar) -> list[Piece]:
    folded, phrases = fold_aligned(text), find(text, calendar)
    inside = {place for each in phrases for place in range(each.start + 1, each.end)}
    inside |= _subject_day_offsets(folded, phrases)
    separators = [each.span() for each in _SEPARATOR.finditer(folded) if inside.isdisjoint(range(*each.span()))]
    pieces = []
    for (separator_start, start), (end, _) in pairwise([(0, 0), *separators, (len(text), len(text))]):
        own = text[start:end]
        found = [Phrase(a - start, b - start, parts) for a, b, parts in phrases if start <= a < end]
        runs = joined(own, found)
        opens_with_time = bool(runs and _BEFORE_A_TIME.fullmatch(fold_aligned(own[: runs[0].start])))
        times = own_times(own, runs)
        if opens_with_time:
            first = runs[0]
            times = [first, *(each for each in times[-1:] if each != first and completes(first.parts, each.parts))]
        words = re.sub(rf"(?i)^{_ONE_MORE}(?:for )?$", "", f"{without(own, times)} ").strip()
        ends_with_time = bool(times) and not own[times[-1].end :].strip(" .!?")
        pieces.append(Piece(text[separator_start:start], own, words, combined(times), opens_with_time, ends_with_time))
    return pieces


def without_asides(text: str, calendar: Calendar, *, is_strict: bool = False) -> tuple[str, list[str]]:
    """Returns the reminder's text, and the facts, questions and commands that were mixed into it.

    A remark after a plain comma is returned in both, since it may explain the reminder. `is_strict` is for a reminder
    that another member gets: it then has no remark, and nothing that the speaker adds about themself.
    """
    kept: list[Piece] = []
    asides: list[str] = []
    inside: str | None = None
    for piece in _pieces(text, calendar):
        said = " ".join(fold_aligned(each.words) for each in kept[-3:]).strip()
        separator = fold_aligned(piece.separator)
        may_begin = bool(said) and (not _EMBEDS.search(said) or bool(re.search(_ASIDE, separator)))
        may_begin |= bool(inside) and _is_a_request(piece.words)
        is_a_remark = separator.strip() in (",", "-") and not _is_a_request(piece.words)
        if is_strict and said and _is_beside_the_point(piece, kept[-1], is_a_remark=is_a_remark):
            inside = "aside"
            asides.append(piece.text)
        elif may_begin and not is_a_thing_to_do(piece.words):
            inside = "remark" if is_a_remark and not is_strict else "aside"
            asides.append(piece.text)
        elif inside and not (piece.when and (_opens_a_task(piece.words) or not piece.words)):
            asides[-1] += piece.separator + piece.text
        else:
            inside = None
        if inside != "aside":
            kept.append(piece)
    marked = [each.rstrip(".?!") + ("?" if _QUESTION.match(fold_aligned(each)) else "") for each in asides]
    return _text_of(kept), marked


def _is_beside_the_point(piece: Piece, before: Piece, *, is_a_remark: bool) -> bool:
    """Whether the piece is a request, or something other than a task that follows the time or a comma."""
    if not piece.words or _LINK.match(fold_aligned(piece.words)):
        return False
    is_stated = _is_a_statement(piece.words)
    if _is_a_request(piece.words) or (is_stated and (is_a_remark or parse(piece.words).is_in_first_person)):
        return True
    return (
        before.ends_with_time and bool(before.words) and (is_stated or not (piece.when or _opens_a_task(piece.words)))
    )


def _text_of(pieces: Sequence[Piece]) -> str:
    return "".join(each.separator + each.text for each in pieces)


def _cuts(pieces: Sequence[Piece]) -> list[int]:
    """Returns the indexes of the pieces that begin another reminder."""
    cuts, when, last = [0], Parts(), None
    for place, piece in enumerate(pieces):
        if piece.when and (last is None or not _is_a_statement(piece.words)):
            if last is not None and (cut := _cut(pieces[cuts[-1] : place + 1], last - cuts[-1], when)):
                cuts, when = [*cuts, cuts[-1] + cut], Parts()
            when, last = when | piece.when, place
    return cuts[1:]


def _cut(pieces: Sequence[Piece], last: int, when: Parts) -> int | None:
    """Returns the index at which the final piece's reminder begins, or None if it continues the one due `when`.

    `last` is the index of the piece that gave `when`.
    """
    piece, said = pieces[-1], fold_aligned(" ".join(each.words for each in pieces[:-1])).strip()
    is_one_date = (when.anchor, piece.when.anchor, piece.separator.strip()) == ("weekday", "date", ",")
    has_an_hour = when.clocks or when.day_parts
    clashes = not (completes(when, piece.when) or is_one_date) or piece.when.ahead or (has_an_hour and piece.when.after)
    is_reported = re.match(REPORTS, said)
    if not (said and piece.words):
        return len(pieces) - 1 if clashes and not (is_reported and not pieces[last].opens_with_time) else None
    if piece.opens_with_time:
        is_linked = _LINK.match(fold_aligned(piece.words))
        return len(pieces) - 1 if is_linked or (not is_reported and is_a_thing_to_do(piece.words)) else None
    is_apart = clashes or pieces[last].ends_with_time
    for place in range(last + 1, len(pieces)):
        words = pieces[place].words
        if _LINK.match(fold_aligned(words)) or (is_apart and not is_reported and _opens_a_task(words)):
            return place
    is_a_noun = pieces[last].ends_with_time or not _opens_a_task(re.sub("^(?:about|of|sobre) .*", "", said))
    return last + 1 if clashes and is_a_noun and not is_reported else None


def _shared_verb(earlier: Sequence[Piece], piece: Piece) -> str:
    """Returns the verb that the piece omits: "call " for "dad" in "call mom at 5 and dad at 6"."""
    tokens = parse(piece.words).tokens
    if not (earlier and tokens) or _opens_a_task(piece.words):
        return ""
    if tokens[0].word not in ("a", "al") and (piece.opens_with_time or not earlier[-1].ends_with_time):
        return ""
    is_a_name = len(tokens) == 1 and (tokens[0].kind == "person" or tokens[0].is_name)
    task = next((each.words for each in reversed(earlier) if _opens_a_task(each.words)), "")
    words = re.sub(r"(?i)^(?:to|para|de|que) ", "", task).split()
    if not (is_a_name or tokens[0].word in _DETERMINERS | {"a", "al"}) or not (words and _is_a_verb(words[0])):
        return ""
    return " ".join(words[: 1 + (not _PARTICLES.isdisjoint(words[1:2]))]) + " "


def _opens_a_task(words: str) -> bool:
    return bool(_LINK.match(fold_aligned(words))) or _is_a_verb(words.partition(" ")[0])


def _is_a_verb(word: str) -> bool:
    folded = fold_aligned(word)
    return folded in _TASK_VERBS or bool(_INFINITIVE.fullmatch(folded) and folded not in _NO_INFINITIVES)


def _is_a_request(words: str) -> bool:
    return bool(_QUESTION.match(fold_aligned(words)) or _COMMAND.match(fold_aligned(words)))


def _is_a_statement(words: str) -> bool:
    """Whether the words have a subject of their own, followed by a verb."""
    said = parse(words).words
    if len(said) < 2 or (said[0] in _TASK_VERBS and said[1] not in lexicon.COPULAS | _EVENT_VERBS):
        return False
    if said[0] in _SUBJECTS or said[:2] in (("me", "llamo"), ("me", "gusta"), ("me", "mude")):
        return True
    verb_at = next((place for place, word in enumerate(said) if word in _EVENT_VERBS), parse(words).verb_at)
    if said[1] in lexicon.COPULAS | _EVENT_VERBS and not _EMBEDS.match(said[0]):
        return True
    if verb_at is None or not 0 < verb_at <= 5 or said[verb_at] in lexicon.BARE_VERBS | {":"} or _is_a_verb(said[0]):
        return False
    return not _EMBEDS.search(" ".join(said[:verb_at])) and "to" not in said[:verb_at]
