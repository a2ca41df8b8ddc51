"""Parses requests to list, remove, skip or move reminders, and finds the reminders meant.

The patterns match folded text.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta, tzinfo
from itertools import pairwise
from statistics import fmean

from gateway.models.labels import Intent
from gateway.nlp import lexicon
from gateway.nlp.commands import yes_or_no
from gateway.nlp.lexicon import any_of
from gateway.nlp.messages.requests import Request
from gateway.nlp.parsing.clauses import without_lead_in
from gateway.nlp.parsing.statement import parse
from gateway.nlp.when.parts import Calendar, Parts
from gateway.nlp.when.phrases import combined, find, find_joined, fold_aligned, without
from gateway.nlp.when.spans import in_full, read_length
from gateway.reminders.new_reminders import COURTESY, NOUN, POLITE
from gateway.reminders.skipping import is_due
from gateway.store.reminders import Reminder
from layers.fact import now
from layers.words import content_words, stem_keys, text_keys, words, wordset

_REMOVE = any_of("""cancel, delete, remove, stop, drop, clear, forget, kill, turn off, get rid of, cancelar?, borrar?,
    borrame, eliminar?, quitar?, quitame, anular?, olvida(?:te de)?""")
_NO_NEED = any_of("i (?:don.?t|no longer) need, ya no (?:necesito|quiero)")
_NO_MORE = any_of("""(?:stop|quit) reminding me, (?:don.?t|do not|no need to) remind me, deja de recordarme,
    (?:ya )?no (?:hace falta que |necesito que )?me (?:lo )?recuerdes""")
_WHICH = rf"((?:(?! (?:and|y) (?:the|my|el|{_REMOVE}) ).){{0,80}}?)"
_TO_REMOVE = re.compile(rf"¿?{POLITE}(?:(?:{_REMOVE}|{_NO_NEED})\b{_WHICH}\b({NOUN})\b|{_NO_MORE})(.*)")
_MOVE = any_of("move, change, push, reschedule, postpone, mueve, cambia, pasa, pospon, aplaza")
_TO_MOVE = re.compile(rf"¿?{POLITE}{_MOVE}\b{_WHICH}\b{NOUN}\b(.*?) (?:to|for|(?=al? |para ))(.+)")
_SKIP = any_of("""skip, pause, mute, suspend, salta(?:r|te)?, pausar?, suspender?, silenciar?, omit(?:e|ir)""")
_TO_SKIP = re.compile(rf"¿?{POLITE}{_SKIP}\b(.*)")
_TO_SNOOZE = re.compile(rf"{POLITE}(?:snooze(?: it| that)?|pospon(?:lo|$))\b(.*)")
_TO_RESUME = re.compile(r"\b(?:back on|resume|unpause|unskip|unmute|reactiva\w*|reanuda\w*|vuelve a activar)\b")
_SHOW = any_of("""what, which, any, do i have, have i got, list, show, tell me, que, cuales, tengo, hay, lista, muestra,
    ver, dime, ensena, mostra""")
_THAT_ARE_SET = any_of(r"""do, did, have, i, got, set, are, there, pending, active, scheduled, coming, up, for, this,
    week, today, tomorrow, tengo, hay, para, hoy, manana, pendientes, activos, puestos, \w+ados""")
_TO_LIST = re.compile(
    rf"¿?{POLITE}(?:(?:{_SHOW}[\w' ]{{0,25}}?\b|(?:my|mis) )?{NOUN}(?: (?:{_THAT_ARE_SET}|{COURTESY}))*"
    r"|what (?:did i ask you to remind|are you reminding) me(?: of| about)?|que te pedi que me recordaras)\W*"
)
_TAKES_BACK = re.compile(
    rf"(?:(?:no|actually|never ?mind|mejor)\b[ ,]*)*(?:{POLITE}{_REMOVE}(?:lo| (?:that|it|eso))?|never ?mind)\W*"
)
_BY_NUMBER = re.compile(rf"{POLITE}{_REMOVE} (.+)")
_FROM_NOW = re.compile(r"(?:in|to|en|dentro de|a(?! \w+ (?:of|earlier|later)| (?:day|week|min|half|couple)))\b")
_EARLIER = re.compile(r"\b(?:earlier|sooner|forward|before|less|off|adelant\w+|antes|temprano|quita\w*|menos)\b")
_POSSESSIVE = re.compile(r"['’]s|(?:(?<=today)|(?<=tonight)|(?<=tomorrow))s")
_RATHER_THAN = "(?:not|no|instead of|en vez de|en lugar de)"
_EVERY_ONE = wordset("all every both todos todas ambos ambas")
_NAMES_NOTHING = (
    _EVERY_ONE
    | wordset("number numero anymore more longer mas ya one thing sobre please porfa")
    | wordset("reminder reminders recordatorio recordatorios aviso avisos")
)


def may_be_about_reminders(sentence: str) -> bool:
    """A quick filter: whether the sentence has any form of "remind", "reminder" or "snooze", in either language."""
    return bool(re.search("remind|recor[dt]|recuerd|snooze|pospon", fold_aligned(sentence)))


def request_in(sentence: str, calendar: Calendar) -> Request | None:
    """Reads a plain request to list, remove, skip, snooze or move reminders, with no models."""
    folded = fold_aligned(without_lead_in(sentence))
    if found := _TO_REMOVE.match(folded):
        which = f"{found[1] or ''} {re.sub(', [a-z].*', '', found[3])}"
        is_a_remark = (
            not found[2] and described_by(which, [], calendar, calendar.zone) is None
        )  # "ugh, don't remind me"
        return None if is_a_remark else certain(sentence, "reminder.remove", which)
    if re.search(NOUN, folded) and (skip := skip_in(sentence, calendar)):
        return skip
    if (found := _TO_SNOOZE.match(folded.strip(".!"))) and (
        not found[1] or only_a_time(found[1].removeprefix(" for"), calendar)
    ):
        return replace(certain(sentence, "reminder.change"), new=found[1].strip())
    if _TO_LIST.fullmatch(folded):
        times = " ".join(folded[each.start : each.end] for each in find(folded, calendar))
        return replace(certain(sentence, "reminder.read"), when=times)
    if (found := _TO_MOVE.match(folded)) and only_a_time(new := found[3].strip(" .!?"), calendar):
        return replace(certain(sentence, "reminder.change", f"{found[1]} {found[2]}"), new=f"to {new}")
    return None


def skip_in(text: str, calendar: Calendar) -> Request | None:
    """Reads "skip ..." or "pause ...", which may be about a reminder without saying so."""
    if not (found := _TO_SKIP.match(fold_aligned(without_lead_in(text)))):
        return None
    which = _POSSESSIVE.sub("", found[1]).partition(",")[0]
    phrases = find(which, calendar)
    which = re.sub(r"\b(?:next|proxim[oa]s?|siguientes?)\b(?: \d+)?|\d+ \w+$", "", without(which, phrases))
    return Request(text, "reminder.skip", {}, (which,) if _keywords(which) else ())


def resumes(text: str) -> bool:
    return bool(_TO_RESUME.search(fold_aligned(text)))


def certain(text: str, intent: Intent, *things: str) -> Request:
    """Returns a request that was not read by the tagger."""
    return Request(text, intent, {intent: 1.0}, things)


def without_things(request: Request) -> str:
    """Returns the words around the subject: "the reminder about the smoke alarm" is about no alarm of ours."""
    return re.sub("|".join(map(re.escape, request.things)), "", request.text)


def takes_it_back(text: str) -> bool:
    return bool(_TAKES_BACK.fullmatch(fold_aligned(text)))


def removed_from_list(text: str) -> str | None:
    """Returns the words that pick from a shown list: "2" in "delete 2", "el del banco" in "quita el del banco"."""
    found = _BY_NUMBER.match(fold_aligned(text))
    return found[1] if found and (places_in(found[1]) or re.search(r"^el del? |\bone\b", found[1])) else None


def places_in(which: str) -> list[int]:
    """Returns the zero-based positions in "1 and 3" or "the second", or [] if the text is not only numbers."""
    tokens = [token for token in parse(which).content if token.word not in _NAMES_NOTHING]
    is_numbered = all(token.key.isdecimal() and 0 < len(token.key) < 4 and int(token.key) for token in tokens)
    return [int(token.key) - 1 for token in tokens] if is_numbered else []


def means_all(which: str) -> bool:
    """Whether the words ask for all of them. The "every" of "every day" does not."""
    return not _EVERY_ONE.isdisjoint(parse(without(which, find(which, Calendar(now().date())))).words)


def described_by(which: str, reminders: Sequence[Reminder], calendar: Calendar, zone: tzinfo) -> list[Reminder] | None:
    """Returns the reminders that match by words, or else by due time. Returns None if `which` gives neither."""
    which = _POSSESSIVE.sub("", which)
    phrases, wanted = find(which, calendar), _keywords(which)
    if not (wanted or phrases):
        return None
    by_words = [each for each in reminders if wanted and _has_words(each, wanted)]
    by_words = by_words or [each for each in reminders if wanted and _is_all_in(each, which)]
    rest = _keywords(without(which, phrases))
    return by_words or [
        each
        for each in reminders
        if phrases and _has_words(each, rest) and all(is_due(each, phrase.parts, zone) for phrase in phrases)
    ]


def is_only_a_choice(text: str, options: Sequence[Reminder], calendar: Calendar) -> bool:
    """Whether the text picks among the options and says nothing else, unlike "all good" or "the bank is closed"."""
    text = _POSSESSIVE.sub("", text)
    rest = _keywords(re.sub(rf"\b{_REMOVE}\b", "", fold_aligned(without(text, find(text, calendar)))))
    rest = [word for word in rest if word not in _FILLERS and not places_in(word)]
    return bool(yes_or_no(text)) or any(_has_words(each, rest) for each in options)


def mentioned_in(text: str, reminders: Sequence[Reminder]) -> list[Reminder]:
    """Returns the reminders that have most of their words in a remark such as "already called the bank"."""
    keys = text_keys(text)
    shares = [fmean([bool(stem_keys(word) & keys) for word in _keywords(each.text)] or [0]) for each in reminders]
    return [each for each, share in zip(reminders, shares, strict=True) if share >= max(0.5, *shares)]


def days_in(which: str, calendar: Calendar) -> Parts:
    """Returns the days that the words name. Its `day_words` are all of the time phrases."""
    phrases = find(which := _POSSESSIVE.sub("", which), calendar)
    days = combined(each for each in phrases if each.parts.day)
    return replace(days, day_words=" ".join(which[each.start : each.end] for each in phrases)) if days else days


def _keywords(which: str) -> list[str]:
    return [word for word in content_words(which) if word not in _NAMES_NOTHING]


def _has_words(reminder: Reminder, wanted: Sequence[str]) -> bool:
    """Two words may be written as one: "pickup" matches "pick up Leo" and "pick Leo up"."""
    said = words(" ".join([reminder.text, *(each.name for each in (reminder.to, reminder.sender) if each)]))
    keys = text_keys(" ".join([*said, *map("".join, pairwise(said)), *(f"{said[0]}{each}" for each in said[2:4])]))
    return all(stem_keys(word) & keys for word in wanted)


def _is_all_in(reminder: Reminder, which: str) -> bool:
    """Whether `which` has all of the reminder's words, as "the school pickup" has those of "pickup"."""
    return bool(own := _keywords(reminder.text)) and all(stem_keys(word) & text_keys(which) for word in own)


_FILLERS = wordset("""
    no nope sorry oops actually make change move it that to i meant mean instead please pls rather better ok yes um
    mejor perdon que sea cambialo ponlo quise decir a para porfa vale si pues
    uh hm hmm like maybe say lets can could you u again eh otra vez wait espera
""")


def only_a_time(text: str, calendar: Calendar, *, loosely: bool = False) -> Parts:
    """Returns the time if the text says nothing else, or else empty `Parts`.

    `loosely` allows up to two other words, as in "tomorrow if possible".
    """
    text = re.sub(r"^(?:not now\b|ahora no\b|not [^,]+,|[^,]+ no,)", "", fold_aligned(text).strip(" .!?"))
    text = re.sub(r"^(\w+,? )?(?:it.?s|it is|it was|es|era) ", r"\1", text)
    text = re.sub(r",? (?:(?:at the )?same time|a la misma hora)$", "", text)
    if re.search(r"\bnot\b|\w no$", text):  # "hoy no" gives no time
        return Parts()
    bare = " ".join(word for word in text.split() if word.strip(",") not in _FILLERS - {"a"})
    for said, most_others in ((in_full(bare, calendar), 0), (text, 2 * loosely)):
        phrases = find_joined(said, calendar)
        others = {*re.findall(r"\w+", fold_aligned(without(said, phrases)))} - _FILLERS
        if len(phrases) == 1 and len(others) <= most_others and others.isdisjoint(lexicon.VERBS):
            return phrases[0].parts
    return Parts()


def new_time_in(request: Request) -> str:
    """Rewrites "until Monday", "from 9 to 11" and "11 not 9" as the time to move to."""
    words = request.new
    if old := re.search(rf"(?i)\b{_RATHER_THAN} (?:at |a? ?las? )?(\w\S*?)[.!]?$", request.text):
        words = re.sub(rf"(?i),? (?:{_RATHER_THAN} )?(?:at |a? ?las? )?{re.escape(old[1])}$", "", words)
    return re.sub(r"(?i)^(?:until|till?|hasta|(?:from|de las?) \d\S*(?: ?[ap]m)? (?:to|(?=a la))) ?", "to ", words)


def shift_in(text: str, new: str, when: Parts) -> timedelta | None:
    """Returns how far "back an hour" or "10 minutes earlier" moves a reminder. "In an hour" is no shift."""
    if when.repeat or when.clocks or _FROM_NOW.match(fold_aligned(new)) or not (length := read_length(new)):
        return None
    return -length if _EARLIER.search(fold_aligned(text)) else length


def is_comparative(new: str) -> bool:
    return bool(re.search("earlier|later|mas t", fold_aligned(new)))


def rewords(text: str) -> bool:
    """Whether a change is to the wording. Otherwise words that give no time are a time that was not understood."""
    return not re.search(
        r"\b(?:move|push|bump|resched|postpon|snooze|muev|pasa|pospon|aplaza|retras)", fold_aligned(text)
    )


def means_once(words: str) -> bool:
    return bool(re.search(r"\b(?:once|times?|next|vez|veces|proxim[oa]s?|siguientes?)\b", fold_aligned(words)))
