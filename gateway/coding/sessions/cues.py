"""Patterns that plainly mark a rule, decision, attempt or task. A match counts even if the classifier is unsure."""

import re

from gateway.nlp.coding.prose import Sentence
from gateway.nlp.lexicon import any_of
from layers.fact import RULE

_LASTING = any_of(r"""from now on, going forward, in (?:the )?future, next time, as a rule, by convention, any ?more,
    (?:in|for) (?:this|our) (?:repo\w*|project|codebase), a partir de ahora, de ahora en adelante, la proxima vez,
    en (?:este|nuestro) (?:repo\w*|proyecto)""")
_ALWAYS = any_of(r"""(?:(?:you|we) (?:should |must )?)?(?:always|never)(?! mind| \w+(?:ed|en|s)\b(?<!ss)(?<!us)),
    (?:siempre|nunca|jamas) (?:\w+(?:es|as|amos|emos|imos)|usa|escribe|haz|pon|ejecuta), (?:rule|convention|regla),
    (?:our|the) (?:convention|rule|policy)(?: here)? is, we (?:only |dont |do not )?(?:use|prefer), (?:no )?usamos""")
_FORBIDS = any_of(r"don ?t, do not, stop \w+ing, avoid, no (?:me )?\w+(?:es|as), deja de, evita, nada de")
_ORDERS = any_of("use, prefer, run, write, put, keep, name, add, make sure, usa, escribe, pon, ejecuta")
_HABITS = any_of(r"us(?:e|ing|es|ar), mock\w*, hard ?cod\w+")
_OR_ELSE = any_of("instead of, rather than, not, en vez de, en lugar de, y no")
_BECAUSE = any_of("because, since, so that, porque, ya que")
_DECIDED = any_of(r"""(?:we|i|weve|ive)(?: have)? (?:decided|chose|chosen|settled on|opted|went with|picked),
    (?:were|we are|well|we will|lets) (?:go|going|stick|sticking) with, decision, decided (?:to|on|against),
    (?:hemos |he )?(?:decidido|elegido|optado), decidi(?:mos)?, elegi(?:mos)?, nos quedamos con, vamos con""")
_CHOOSES = any_of(r"""(?:lets|well|we will|ill|i will|were going to) (?:use|switch|move|migrate|drop|store|replace),
    (?:were|we are) (?:using|switching|moving), (?:we|i|weve|ive) (?:switched|moved|migrated), switch (?:to|from),
    usemos, usaremos, vamos a (?:usar|cambiar|migrar), (?:cambiamos|pasamos|migramos) (?:a|de)""")
_TRIED = any_of("(?:we|i|weve|ive) (?:already |first )?tried, tried, probamos, probe, intentamos, intente")
_TO_DO = any_of("(?:we|i) still (?:need|have) to, still (?:need to|to do), (?:todavia|aun) (?:falta|hay que)")

_CUES = {
    RULE: rf"{_ALWAYS}\b|{_LASTING}\b|(?:{_FORBIDS}|{_ORDERS})\b.*\b{_LASTING}\b"
    rf"|(?={_FORBIDS}\b)(?:\w+ ){{1,2}}{_HABITS}\b|(?:use|usa) .*\b{_OR_ELSE}\b(?!.*\b{_BECAUSE}\b)|prefer\b",
    "decision": rf"{_DECIDED}\b|{_CHOOSES}\b.*\b(?:{_BECAUSE}|instead of|en vez de)\b",
    "attempt": rf"{_TRIED} (?!again|it\b|that\b|to run).+\b(?:but|pero)\b",
    "task": rf"{_TO_DO}\b",
}


def cued(sentence: Sentence) -> str | None:
    """Returns the kind of entry whose pattern the sentence matches, or None."""
    if sentence.is_a_correction and re.match(rf"{_FORBIDS} (?!\w+ (?:it|that|this)$)", sentence.plain):
        return RULE
    return next((kind for kind, cue in _CUES.items() if re.match(cue, sentence.plain)), None)
