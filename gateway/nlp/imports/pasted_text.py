"""Finds the parts of an imported message in which "I" is not the owner: role-play, fiction, and text to work on.

They are found by the words that introduce them. Patterns match common English and Spanish wordings, in lower case
without accents. In a prompt, `prompt_frames` also matches by meaning.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal

from gateway.models.loaded import NO_MODELS, LoadedModels
from gateway.nlp import locales
from gateway.nlp.classifier import classify
from gateway.nlp.imports.prompt_frames import frame_of
from gateway.nlp.imports.speakers import ASSISTANT_LABELS, SELF_LABELS, labelled, names_a_person
from gateway.nlp.parsing.statement import Statement
from gateway.nlp.when.phrases import fold_aligned
from layers.words import fold

# Which later messages are not the owner's own words either: none, the next, or all until the role-play ends.
Carried = Literal["", "next", "all"]
# A prompt is to an assistant. A letter, such as a mail or a chat message, is to a person.
Setting = Literal["prompt", "note", "letter"]
LONGEST_SET_UP = 2000  # characters of an earlier message
MOST_JUDGED, LONGEST_INSTRUCTION = 4, 200

_PART = re.compile(r"""(?:(?! - )[^.!?:\n"“«])+""")
_POLITE = locales.phrases("pasted_text.polite")
_CLAUSE = rf"(?:^|(?<=[.!?¿¡,;:(\n—-]))[ \t]{{0,3}}(?:{_POLITE} ){{0,4}}"
_A_ROLE = r"(?:an?|the|my|now|una?|el|la|mi)\b"
_WITHIN = r"[^.!?:\n]"
_FICTION = locales.phrases("pasted_text.fiction")
_TEXT = locales.phrases("pasted_text.fiction", "pasted_text.texts")
_POINTER = locales.phrases("pasted_text.pointers")
_WORDING = locales.phrases("pasted_text.wording")
_REWORDS = locales.phrases("pasted_text.reword")
_WORKS_ON = locales.phrases("pasted_text.work_on")
_WRITES = locales.phrases("pasted_text.write")
_ADVISER = locales.phrases("pasted_text.advisers")

_PLAY = re.compile(
    rf"{_CLAUSE}(?:(?:(?:do|start|try|have|hagamos|hacer) (?:an?|some|un) )?(?:role[- ]?play|rp\b|juego de rol|rolea)"
    r"|(?:play|do|start) an? (?:\S+ ){0,2}(?:game|adventure|campaign)"
    r"|juguemos|jugar a (?:que|un)|jugamos a que|simul(?:ate|a|emos)\b"
    rf"|stay in character|(?:i'?ll|i will|yo) (?:play|be|sere|hare de) (?:the|your|el|la|tu|an?|una?) {_WITHIN}{{1,60}}"
    r"(?:you|tu)\b)|\b(?:in|for) (?:this|our) (?:role[- ]?play|game|campaign|scenario)|\ben este juego\b"
    rf"|{_CLAUSE}(?:i(?:'?m| am)|(?:yo )?soy) {_WITHIN}{{1,60}} (?:and you(?: are|'?re)|y tu(?: eres)?) {_A_ROLE}"
)
_ASSIGNS_A_ROLE = re.compile(
    rf"{_CLAUSE}(?:(?P<acts>act (?:as|like)|be(?= my )|play the (?:role|part)|actu(?:a|es|ar) como"
    r"|ha(?:z|go|gas|ces) de(?! cuenta)|(?:pretend|imagine)(?: that)? (?:you(?: are|'?re)|to be)"
    r"|(?:finge|imagina) (?:que eres|ser))"
    rf"|you(?: are|'?re| will be|'ll be| play)|(?:tu )?(?:eres|seras)) (?P<role>{_WITHIN}{{1,200}})"
)
_OWN_PART = re.compile(
    r"\b(?:i(?:'?m| am) (?:an?|the|your)|my name is|me llamo|(?:yo )?soy (?:una?|el|la|tu)|yo soy)\b"
)
_PLAYED_PART = re.compile(r"\b(?:i(?:'ll| will) (?:be|play)|i play|and i(?:'?m| am) (?:an?|the|your)|y yo|sere)\b")
_SUPPOSES = re.compile(
    rf"{_CLAUSE}(?:(?P<pretends>pretend|fin(?:ge|gir|jas|jamos)|(?:haz|hagamos) (?:como|de cuenta))"
    r"|(?:imagine|suppose|assume|say|picture)(?: that)? (?:i|im|we|this)|what if|hypothetical\w*|hipotetica\w*"
    r"|(?:imagina(?:te)?|imaginemos|supon(?:te|ga|gamos)?|pongamos|digamos) que)\b"
    r"|\b(?:as (?:if|though) (?:i|you) (?:were|was|am)|como si (?:yo )?fuer\w+"
    r"|my (?:\w+ )?character|mi personaje|narrador"
    rf"|(?:in|en|for|para) (?:this|the|my|mi|esta?e?|el|la) {_FICTION},|once upon a time|erase una vez)"
)
_TASK = re.compile(
    rf"{_CLAUSE}(?:(?P<rewords>{_REWORDS})|(?P<writes>{_WRITES})|{_WORKS_ON})\b"
    r"""(?P<object>[^.!?:\n"“«]{0,300})(?P<end>[.!?]{0,3}[ \t]?[:\n"“«]?)"""
)
_INTRODUCES = re.compile(
    rf"(?:\b(?:(?:{_TEXT}s?|wrote|writes|sent|said|says|texted|posted|reads|escribio|escrito|mando|envio|dijo|dice)\b"
    rf"{_WITHIN}{{0,40}}|(?:{_POINTER}|{_WORDING}|another|otr[oa])(?: one| too| please| for me)?)[?]?:(?!\d|//)"
    rf"|\b(?:his|her|their|su) (?:\w+ )?{_TEXT}[.:]"
    rf"|\b(?:here(?:'?s| is| are)|this is|below is|i(?:'ll| will)? (?:got|received|found|paste|am pasting)|sent me|aqui"
    rf"|te (?:paso|pego|copio|mando)|recibi|me (?:llego|mando|envio|escribio)) {_WITHIN}{{0,30}}"
    rf"\b(?:{_TEXT}|this|esto)\b{_WITHIN}{{0,60}}[.!?]?[ \t]?(?:\n|\Z))"
)
_ABOUT_SELF = re.compile(
    rf"\b{locales.phrases('pasted_text.about_self')}\b|^\W*(?:\w+ )?not[ae]s?:"
    r"|\b(?:my|mi) (?:\w+ )?(?:e-?mail|correo)(?: address)?(?: is| es)?:|i (?:have|take) the"
)
_LETTER = re.compile(
    r"^[ \t]*(?:(?:dear(?:est)?|querid[oa]s?|estimad[oa]s?) (?!diar)|to whom it may|a quien corresponda|muy senor"
    rf"|(?:subject|asunto|from):|(?:hi|hello|hey|hola) (?!(?:{'|'.join(ASSISTANT_LABELS)}|there|again|chat)\b)"
    r"\w+(?: \w+)?[,:!]\s*\n)",
    re.MULTILINE,
)
_SIGNATURE = re.compile(
    r"^(?:love|yours|sincerely|(?:\w+ )?regards|best|un abrazo|besos|saludos|atentamente)\b.{0,20}$", re.M
)
_PASTED_HEADING = re.compile(rf"^\W*{_FICTION}\b(?! de| of| cl)|\b{_TEXT} from\b|^(?:carta|correo|mensaje) de\b")
_ONGOING = re.compile(rf"\b{locales.phrases('pasted_text.ongoing')}\b")
_BACK_TO_REALITY = re.compile(rf"\b{locales.phrases('pasted_text.back_to_reality')}\b[\s,:.!)]*")
_REWORDED = re.compile(
    r"\b(?:here(?:'?s| is)|aqui (?:tienes|esta|va))\b.{0,30}\b(?:translation|traduccion|(?:revised|corrected|polished"
    r"|edited|improved|rewritten|proofread) (?:version|text)|(?:version|texto) (?:corregid|mejorad|revisad))"
)
_INSTRUCTION = re.compile(
    rf"\b{locales.phrases('pasted_text.requests')}\b"
    rf"|^(?:{locales.phrases('pasted_text.before_an_order')} )*{locales.phrases('pasted_text.orders')}\b"
)


def own_statements(text: str, nlp: LoadedModels, setting: Setting, earlier: Iterable[str] = ()) -> str:
    """Returns only the parts of the text in which the owner speaks as themself.

    `earlier` holds the owner's previous messages in the conversation, where a role-play may have begun.
    """
    carried: Carried = ""
    for each in earlier:
        _, carried = _read(each[:LONGEST_SET_UP], carried, nlp, setting)
    kept, _ = _read(text, carried, nlp, setting)
    return "\n".join(_without_other_speakers(kept.split("\n"), nlp))


def is_an_instruction(statement: Statement) -> bool:
    """Whether it tells an assistant what to do, as "I need you to" and "write" do."""
    return bool(_INSTRUCTION.search(statement.plain))


def is_a_rewording(reply: str) -> bool:
    """Whether an assistant's reply presents a translation or an edit, so that the prompt was a text to work on."""
    return bool(_REWORDED.search(_plain(reply[:200])))


def is_pasted_section(heading: str, earlier: Sequence[str]) -> bool:
    """Whether the next paragraph of a note belongs to a story or letter, which runs to a signature or a heading."""
    is_pasted = bool(_PASTED_HEADING.search(_plain(heading)))
    for plain in (_plain(each[:LONGEST_SET_UP]) for each in earlier):
        is_pasted = is_pasted or bool(_LETTER.search(plain)) or _first_cue(plain, NO_MODELS, "note")[1] == "next"
        is_pasted &= not _SIGNATURE.search(plain)
    return is_pasted


def _plain(text: str) -> str:
    """Returns the text as `fold_aligned` does, with straight apostrophes."""
    return fold_aligned(text).replace("’", "'")


@lru_cache(maxsize=256)  # each message is read again for those that follow it
def _read(text: str, carried: Carried, nlp: LoadedModels, setting: Setting) -> tuple[str, Carried]:
    plain = _plain(text)
    if carried == "next":
        return "", ""
    start, carried = (0, carried) if carried else _first_cue(text, nlp, setting)
    if start == len(text):
        return text, carried
    # In a pasted text, "by the way" is its author's. Such words end only role-play and suppositions.
    back = _BACK_TO_REALITY.search(plain, start) if carried == "all" or _SUPPOSES.match(plain, start) else None
    if back is None:
        return text[:start], carried
    end, carried = _first_cue(text[back.end() :], nlp, setting)
    return f"{text[:start]}\n{text[back.end() :][:end]}", carried


def _first_cue(text: str, nlp: LoadedModels, setting: Setting) -> tuple[int, Carried]:
    """Returns the offset at which the owner's own words end, and how many later messages are affected."""
    plain = _plain(text)
    cues: list[tuple[int, Carried]] = [(len(plain), "")]
    cues += [(found.start(), "all") for found in _PLAY.finditer(plain)]
    cues += [(found.start(), "all") for found in _ASSIGNS_A_ROLE.finditer(plain) if _starts_a_fiction(found)]
    if (found := _SUPPOSES.search(plain)) and not _ASSIGNS_A_ROLE.match(plain, found.start()):
        asks_at_once = "?" in plain or _TASK.search(plain, found.end()) or re.search(rf"\b{_WRITES}\b", plain)
        cues.append((found.start(), "all" if found["pretends"] and not asks_at_once else ""))
    cues += filter(None, map(_task_cue, _TASK.finditer(plain)))
    for found in _INTRODUCES.finditer(plain):
        before = plain[max(0, found.start() - 200) : found.start()]
        start = found.start() - len(re.split(r"[.!?\n]", before)[-1])
        if not _ABOUT_SELF.search(plain[start : found.end()]):
            is_last = found.end() >= len(plain.rstrip())
            cues.append((start, "next" if is_last and (":" in found[0] or "past" in found[0]) else ""))
    if nlp.available and setting == "prompt":
        cues += _cues_by_meaning(text, nlp, before=min(start for start, _ in cues))
    if setting != "letter" and (found := _LETTER.search(plain)):
        cues.append((found.start(), ""))
    return min(start for start, _ in cues), min((each for _, each in cues if each), default="")


def _cues_by_meaning(text: str, nlp: LoadedModels, before: int) -> Iterator[tuple[int, Carried]]:
    """Yields the cues that the embedding model finds in the first few sentences and the last one."""
    parts = [each for each in _PART.finditer(text) if each[0].strip()]
    for part in (each for each in parts[:MOST_JUDGED] + parts[MOST_JUDGED:][-1:] if each.start() <= before):
        words, plain = part[0].strip(), _plain(part[0])
        frame = frame_of(words, nlp) if len(words) < LONGEST_INSTRUCTION else "other"
        if frame == "other" or _ABOUT_SELF.search(plain) or _BACK_TO_REALITY.search(plain):
            continue
        if frame == "role" and re.search(r"\b(?:you|your|let'?s|we|tu|eres|seras|\w+mos|ponte|haz)\b", plain):
            yield part.start(), "all"
        elif part is not parts[-1] and classify(words, nlp)["fact"] < 0.5:
            yield part.start(), ""
        elif part is parts[-1] and frame == "text" and re.search(rf"\b(?:{_POINTER}|that|it|eso|{_WORDING})\b", plain):
            yield 0 if "?" not in text[part.end() :] or re.search(_WORDING, plain) else part.start(), ""


def _starts_a_fiction(found: re.Match[str]) -> bool:
    """Whether the prompt starts a fiction. What the owner tells "a nutritionist" is true, unlike with "a dragon"."""
    rest = found.string[found.start() : found.end() + 200]
    if re.search(rf"\b{_ADVISER}\b", found["role"][:60]):
        return bool(_PLAYED_PART.search(rest))
    is_a_role = re.match(_A_ROLE, found["role"])
    return bool(found["acts"] or _PLAYED_PART.search(found["role"]) or (is_a_role and _OWN_PART.search(rest)))


def _task_cue(found: re.Match[str]) -> tuple[int, Carried] | None:
    plain, what, end = found.string, found["object"], found["end"]
    has_more, opens_a_text = found.end() < len(plain.rstrip()), bool(re.search(r'[:"“«]', end))
    if not found["rewords"] and _ABOUT_SELF.search(found[0]):
        return None
    if found["writes"]:
        is_made_up = re.search(
            rf"\b(?:{_FICTION}|first person|primera persona|perspectiv\w+|point of view|as an?)\b", what
        )
        is_for_someone = re.search(r"\b(?:for|about|to|para|sobre) (?:my|our|mi|me)\b", what)
        is_dictated = opens_a_text and re.search(rf"\b(?:{_TEXT}|{_POINTER}|after me)\b", what)
        return (found.start(), "") if is_dictated or (is_made_up and not is_for_someone) else None
    is_a_text = re.search(
        rf"\b(?:(?:{_POINTER}|my|mi|the|el|la) (?:\w+ ){{0,2}}{_TEXT}s?|{_WORDING}|above|below|following)\b", what
    )
    is_pointed_at = re.fullmatch(rf"\W*(?:{_POINTER}|it|that)?(?: (?:please|for me|por favor))?\W*", what)
    if found["rewords"] and _ONGOING.search(what):
        return found.start(), "all"
    asks = re.search(r"\b(?:is|does|are)$", plain[found.start() : found.start("object")])  # "is this normal: I ..."
    if opens_a_text and (
        found["rewords"] or is_a_text or is_pointed_at or (re.match(f" {_POINTER} ", what) and not asks)
    ):
        return found.start(), "" if has_more else "next"
    if (found["rewords"] or is_a_text or re.match(r" (?:this|esto) (?:in|into|to|en|al?) ", what)) and re.search(
        r"\b(?:i|im|we|yo|soy|tengo|vivo)\b", what
    ):
        return found.start(), ""
    if not (is_a_text or (found["rewords"] and is_pointed_at) or (is_pointed_at and "\n" in end and what.strip())):
        return None
    if has_more:
        return found.start(), ""
    # An instruction with nothing after it refers to the text before it, or else to the next message.
    return 0, "next" if found.start() == 0 and re.search(r"following|below|siguiente|next", what) else ""


def _without_other_speakers(lines: Iterable[str], nlp: LoadedModels) -> Iterable[str]:
    is_theirs = False
    for line in lines:
        found = labelled(line)
        if found and (found.time or (found.layout in ("colon", "brackets") and found.name[:1].isupper())):
            is_theirs = fold(found.name) not in SELF_LABELS and names_a_person(found.name, nlp)
        is_theirs &= bool(line.strip())
        if not is_theirs:
            yield line
