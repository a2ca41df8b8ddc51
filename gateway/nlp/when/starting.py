"""Finds the future date from which a statement holds: "my rent goes up to 900 in June".

Patterns match lower-case text without accents.
"""

import re
from datetime import UTC, date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from gateway.nlp import lexicon
from gateway.nlp.lexicon import any_of
from gateway.nlp.parsing.language import language_of
from gateway.nlp.when.dating import without_dates
from gateway.nlp.when.expiry import is_an_event
from gateway.nlp.when.parts import MONTH, Parts
from gateway.nlp.when.phrases import calendar_at, find, fold_aligned, joined
from layers.words import words

_FROM = any_of("""starting, beginning, commencing, as of, as from, effective, come, from, after, a partir del?,
    empezando, comenzando, despues del?""")
_SINCE = any_of("since, desde")
_EDGE = any_of("""(?:the )?(?:start|beginning|middle|end) of, early, mid, late,
    (?:a )?(?:principios?|primeros|comienzos?|mediados|finales) de, el mes de""")
# The phrase parsers recognise a bare month only after "in" or "en".
_BARE_MONTH = re.compile(rf"\b({_FROM}|{_SINCE}|{_EDGE})[ -](?={MONTH}\b(?!\.? (?:the )?\d\d?(?!\d)))")
_OPENS = re.compile(rf"\b(?:(?P<since>{_SINCE})|(?P<from>{_FROM}))(?: {_EDGE})?(?: on| in| the| el)? $")
_NEW_DAY = re.compile(r"\b(?:to|for|by|before|a|al|para|antes del?) $")  # "yoga moves to Tuesday" holds at once
_CHANGES = any_of(r"""(?:mov|relocat|chang|rais|ris|increas|decreas|reduc|doubl|leav|retir|becom)(?:e|es|ing),
    (?:start|begin|switch|join|drop|lower|stop|transfer)(?:s|es|\w?ing)?, quit(?:s|ting),
    (?:go|goes|going) (?:up|down|back|to),
    (?:kicks?|takes?) (?:in|effect|over), new, nuev[oa]s?, mud(?:o|a|an|amos|ar\w*), traslad\w+, jubil\w+,
    (?:sub|baj|aument|cambi|empiez|empez|comienz|comenz|dej|entr|arranc)(?:o|a|e|an|en|amos|imos), pas[oa]n? a""")
_WILL = any_of(r"""will, \w+['’]ll, gonna, going to, (?:voy|vas?|vamos|van) a, sera,
    (?:vivi|trabaja|paga|cobra|tend|costa|esta)r[ea]""")
_WILL_IN_SPANISH = re.compile(r"\wr(?:é|án?|emos)\b")
_HAS_BEEN = re.compile(r"\b(?:been|used to|llev[oa]|(?:have|has|\w+['’]ve|i|we|he|she) \w{2,}[^e]ed)\b")
_PAST = lexicon.ENGLISH_PAST | lexicon.SPANISH_PAST | {verb for verb in lexicon.VERBS if re.search("[^e]ed$", verb)}
_ANNIVERSARY = re.compile(r"\b(?:birthday|bday|anniversary|cumple\w*|aniversario|always|usually|siempre)\b")
_EITHER_TENSE = re.compile(r"\b(?:\w{3,}[ai]mos|se \w+o)\b")  # "nos mudamos", and "se mudo" with no accent


def starts(text: str, now: datetime) -> datetime | None:
    """Returns the midnight at which the statement starts to hold, or None if that is not in the future.

    `now` is when it was said, in the owner's zone.
    """
    assert now.tzinfo
    text = without_dates(text)
    folded = _BARE_MONTH.sub(r"\1 in ", fold_aligned(text))
    phrases = joined(folded, find(folded, calendar_at(now, now.tzinfo, text)))
    if _ANNIVERSARY.search(folded) or is_an_event(text):
        return None
    is_future = bool(re.search(rf"\b{_WILL}\b", folded) or _WILL_IN_SPANISH.search(text.lower()))
    is_change = is_future or bool(re.search(rf"\b{_CHANGES}\b", folded))
    is_past = not is_future and _is_in_the_past_tense(text)
    months_back = 6 if _EITHER_TENSE.search(folded) else 3
    for start, end, parts in phrases:
        before = folded[:start]
        if not parts.day or (parts.repeat and not re.search(_FROM, folded[start:end])):
            continue
        # "Next March" and "March 2031" are certain. Plain "March" or "Monday" may be the one just gone.
        is_certain = parts.anchor == "today" or bool(re.search(r"\d{4}", folded[start:end]))
        is_over = not (is_certain or is_future) and (is_past or _has_just_gone(parts, now.date(), months_back))
        opening = _OPENS.search(before[-40:])
        if opening and opening["since"]:
            is_coming = is_certain or is_future
        elif opening or parts.repeat:
            is_coming = not is_over
        else:
            is_coming = is_change and not (is_over or _NEW_DAY.search(before[-12:]))
        if is_coming and (first := _first_day(parts, before[-40:])) > now.date():
            return datetime.combine(first, time(), now.tzinfo).astimezone(UTC)
    return None


def once_started(text: str, now: datetime) -> str | None:
    """Rewrites "from June I work at Verrow" as "now I work at Verrow".

    Returns None for a plan with no "from", whose date may change.
    """
    assert now.tzinfo
    text = without_dates(text)
    for month in reversed([*_BARE_MONTH.finditer(fold_aligned(text))]):
        text = f"{text[: month.end(1)]} in {text[month.end() :]}"
    for start, end, parts in joined(text, find(text, calendar_at(now, now.tzinfo, text))):
        if parts.day and (opening := _OPENS.search(fold_aligned(text[:start]))):
            return f"{text[: opening.start()]}{'ahora' if language_of(text) == 'es' else 'now'}{text[end:]}"
    return None


def _is_in_the_past_tense(text: str) -> bool:
    """Whether the text has a past-tense verb. Accents are kept, since only they tell "cambió" from "cambio"."""
    return bool(_HAS_BEEN.search(fold_aligned(text)) or re.search(r"\wó\b", text) or _PAST.intersection(words(text)))


def _has_just_gone(parts: Parts, today: date, months: int) -> bool:
    """Whether the date last occurred within `months`. Said in April, "as of March" means last month."""
    assert parts.day
    return parts.anchor == "date" and parts.day - relativedelta(years=1) > today - relativedelta(months=months)


def _first_day(parts: Parts, before: str) -> date:
    assert parts.day
    last = parts.last_day or parts.day
    if re.search(r"\b(?:after|despues del?) $", before):
        return last + timedelta(days=1)
    if re.search(r"\b(?:end of|finales de) $", before):
        return last
    if re.search(r"\b(?:middle of|mid|late|mediados de) $", before):
        return parts.day + (last - parts.day) / 2
    return parts.day
