"""Recognises a language model's claim to have done something, or its promise to. Only the handlers may say that.

The patterns err towards finding one, since the cost is only a plainer reply.
"""

import re

from gateway.nlp.lexicon import any_of
from layers.words import fold

_DID = any_of("""added, put, saved, stored, noted, jotted, logged, recorded, written, wrote, set, created, made,
    scheduled, rescheduled, booked, moved, changed, updated, removed, deleted, erased, cleared, cancell?ed, forgotten,
    wiped, ticked, checked off, crossed, marked, skipped, paused, snoozed, started, taken, took, sent, texted, emailed,
    called, ordered, popped, pencill?ed""")
_DO = any_of("""remind, remember, ping, nudge, alert, wake, notify, let you know, keep (?:that|it|this), add, put, save,
    store, note, set, make (?:a note|sure), create, schedule, book, move, change, update, remove, delete, erase, clear,
    cancel, forget, mark, skip, send, text, email, call, order""")
_DOING = any_of("adding, saving, setting, scheduling, booking, moving, removing, deleting, cancell?ing, clearing")
_JUST = "(?:(?:just|now|already|also|successfully|gone ahead and|went ahead and|go ahead and|be sure to) )*"
_STEM = any_of("""anad, agreg, apunt, anot, guard, program, cre, agend, reserv, cambi, actualiz, quit, borr, elimin,
    cancel, olvid, tach, marc, salt, paus, envi, mand, registr, mov, vaci""")
_PARTICIPLE = rf"(?:{_STEM}[ai]d[oa]s?|puest[oa]s?)"
_OPENS = r"(?:^|[.!:,;\n-] ?)\W{0,3}"

_CLAIM = re.compile(
    "|".join(
        rf"{each}\b"
        for each in (
            rf"\b(?:i|we)(?:.?ve| have)? {_JUST}{_DID}",
            rf"\b(?:i|we)(?:.?ll| will| won.?t|(?:.?m| am) going to) {_JUST}(?:{_DO}|let you forget)",
            rf"\bi(?:.?m| am) {_JUST}{_DOING}",
            rf"(?:\b(?:has|have)|['’]s) {_JUST}been {_JUST}{_DID}",
            rf"(?:\b(?:is|are)|['’]s) (?:now|all) (?:{_DID}|on your|off your|in your|gone)",
            rf"\b(?:reminder|timer|alarm|event|task|item|list|it|that)s?(?:.s| is| are| was)? {_DID}",
            rf"{_OPENS}(?:{_DID}(?<!put)(?<!set)|{_DOING}|(?:all )?done|all set|consider it|will do|you.?re all set)",
            r"\byou(?:.?ll| will) (?:get|receive|be) (?:a reminder|a notification|an alert|reminded|notified)",
            rf"\b(?:he|hemos|(?:ha|han) (?:sido|quedado)|ya estan?|quedan?|quedo|esta ahora) {_PARTICIPLE}",
            rf"{_OPENS}(?:listo|hecho|{_PARTICIPLE}|ya (?:esta|quedo))",
            rf"\b(?:recordatorio|alarma|temporizador|evento|tarea|lista|cita)s? (?:esta )?{_PARTICIPLE}",
            rf"\b(?:(?:acabo de|voy a) (?:{_STEM}[aei]r|poner|recordar|avisar)\w*|{_STEM}[aei]re)",
            rf"\b(?:(?:ya|l[oa]s?|te) {_STEM}[eo]|anadi|agregue|apunte|anote|quite|borre|cancele|guarde|puse|pongo)",
            r"\b(?:(?:recordare|avisare|despertare)|te (?:lo |la )?(?:recuerdo (?:a las?|manana|el|en)|aviso))",
        )
    )
)


def claims_an_action(text: str) -> bool:
    return bool(_CLAIM.search(fold(text)))
