"""Parses phrases that give a time of day or a short delay. Patterns match lower-case text without accents."""

import re
from datetime import timedelta

from gateway.nlp import lexicon
from gateway.nlp.parsing.numbers import NUMBER_WORDS
from gateway.nlp.when.parts import (
    AMOUNT,
    IMPOSSIBLE,
    NUMBER,
    UNIT,
    UNITS,
    Calendar,
    Clock,
    DayPart,
    Parts,
    PhraseParser,
    amount,
    fixed,
    one_of,
    phrase,
)

DAY_PARTS: dict[str, DayPart] = lexicon.synonyms("""
    morning mornings morn manana mananas, am madrugada, afternoon afternoons arvo tarde tardes, evening evenings eve,
    night nights noche noches tonight tonite bedtime, noon midday mediodia lunchtime
""")  # type: ignore[assignment]
DAY_PART = one_of(DAY_PARTS)

_FRACTIONS = {"half": 30, "media": 30, "quarter": 15, "cuarto": 15}
_SHORT_UNIT = one_of(word for word, unit in UNITS.items() if unit in ("second", "minute", "hour"))
_SPELT_HOUR = one_of(["una", "once", *(word for word, value in NUMBER_WORDS.items() if 1 <= int(value) <= 12)])
HOUR = rf"(?:\d\d?|{_SPELT_HOUR})"
_HOUR = f"(?P<hour>{HOUR})"
_AT = r"(?:(?:at|@|around|by|for|(?:a eso de|sobre|pa(?:ra)?|(?:como )?a) las?|tipo las?) ?)"
_MINUTES = (
    rf"(?:[:.h](?P<minute>\d\d)| (?P<way>y|menos|con) (?P<share>media|cuarto|{NUMBER})"
    r"| ?(?P<spelt>fifteen|thirty|forty.five|[0-5][05]))?"
)
_NO_ADDRESS = r"(?! \w+ (?:street|st|road|rd|avenue|ave|lane|drive)\b)"
_MARK = r"(?: ?(?P<half>[ap])(?:\.? ?m\b\.?|(?<=\d[ap]))| ?(?P<exact>hs?|hrs|horas)| o.?clock|-?ish| en punto| sharp)"
_MIDNIGHT = "(?:midnight|media ?noche)"
_OF_DAY = rf"(?: (?:(?:in the|at|de la|del|por la|en la) |(?=noon|mid|medi))(?P<part>{DAY_PART}|{_MIDNIGHT}))"


def _clock(found: re.Match[str], _: Calendar) -> Parts:
    said = {name: value for name, value in found.groupdict().items() if value}
    given = said.get("minute") or said.get("share") or said.get("spelt") or "0"
    hour, minute = int(amount(said.get("hour", "12"))), int(_FRACTIONS.get(given) or amount(given))
    if hour > 24 or minute > 59:
        return IMPOSSIBLE
    part: DayPart | None = DAY_PARTS.get(said["part"], "night") if "part" in said else None
    if "half" in said and not (part in ("evening", "night") and (hour == 12 or said["half"] == "a")):
        part = "am" if said["half"] == "a" else "pm"
    elif said.get("part") == "morning":  # twelve is midnight here, but noon in "las 12 de la mañana"
        part = "am"
    elif not part and ("exact" in said or said["hour"].startswith("0")):
        part = "exact"
    if said.get("way", "").startswith(("to", "menos", "para")):
        if part:  # "a quarter to 12 pm" is in the morning
            hour = Clock(hour).resolve(part).hour
            part = "night" if hour and Clock(hour, 0, "exact").is_after_midnight(part) else "exact"
        hour, minute = (hour - 1) % 24 or 12 * (part is None), 60 - minute
    return Parts(clocks=(Clock(hour, minute, part),))


def length(text: str) -> timedelta:
    """Adds up words such as "an hour and 10 minutes"."""
    total = last = timedelta()
    for count, word in re.findall(
        rf"(?<!\w)({AMOUNT})?(?: and a half)? ?({UNIT})(?![a-z])", re.sub(r"([a-z])(\d)", r"\1 \2", text)
    ):
        last = timedelta(**{f"{UNITS[word]}s": 1})
        total += last * amount(count or "1")
    return total + last * (0.5 if re.search("and a half|y medi[oa]", text) else 0.25 * text.endswith("y cuarto"))


def _day_part(found: re.Match[str], calendar: Calendar) -> Parts:
    is_today = found[0].startswith(("this", "esta", "toni"))
    return Parts(calendar.today if is_today else None, None, "today" if is_today else None, (), (DAY_PARTS[found[1]],))


_SHARE = "half|quarter|cuarto|five|ten|twenty|cinco|diez|veinte|(?<=at )(?:5|10|20|25)"
_WAY = "(?:(?P<way>past|to|after|para las?) |(?<=half ))"
_AND_MORE = rf"(?: and a half| y medi[oa]| y cuarto|(?:,| and| y)? ?{AMOUNT} ?{_SHORT_UNIT})?"
LENGTH = rf"(?!a ?[mh]\b)(?:{AMOUNT}(?: and a half)? ?{_SHORT_UNIT}|hora){_AND_MORE}"
_DAYS = rf"(?:{AMOUNT}|the|el|la) (?:days?|dias?|weeks?|semanas?)"
_ROUGHLY = "(?:(?:about|around|like|roughly|unos|unas|como) )?"
_NOT_AHEAD = r"(?! before (?:the|my|our)\b| antes de(?:l| la| mi)\b)"  # "check in 24 hours before the flight"
# Times that are named by what one does then.
_ROUTINES: dict[DayPart, str] = {
    "morning": r"first thing(?! (?:in|i|you|to)\b)|(?:at|before) breakfast|a primera hora(?! de la)|al levantarme",
    "noon": "(?:at|around) lunch(?: ?time)?|a la hora de (?:comer|almorzar)",
    "afternoon": "after (?:lunch|school)|despues de (?:comer|almorzar)",
    "evening": "after work|(?:at|before) dinner(?:time)?|antes de cenar|(?:despues|al salir) del trabajo",
    "night": "after dinner|before bed|despues de cenar|antes de (?:dormir|acostarme)",
}

PARSERS: list[PhraseParser] = [
    (
        phrase(rf"(?:in|en|dentro de|after) {_ROUGHLY}({LENGTH}){_NOT_AHEAD}"),
        lambda found, _: Parts(after=length(found[1])),
    ),
    (phrase(r"(?:in|en) (\d\d?)h(\d\d)"), lambda found, _: Parts(after=length(f"{found[1]}h {found[2]}m"))),
    (phrase(r"^ ?in ([1-9]\d?)(?= to |$)"), lambda found, _: Parts(after=length(f"{found[1]}m"))),
    (phrase(rf"({LENGTH}) from now"), lambda found, _: Parts(after=length(found[1]))),
    (
        phrase("the (?:night|evening) before|la noche (?:antes|anterior)(?: del?| al?)?"),
        fixed(Parts(ahead=timedelta(days=1), day_parts=("night",))),
    ),
    (phrase("(?:el dia anterior|la vispera)(?: del?| al?)?"), fixed(Parts(ahead=timedelta(days=1)))),
    (
        phrase(rf"({LENGTH}|{_DAYS}) (?:before(?:hand)?|earlier|antes)(?: del?)?"),
        lambda found, _: Parts(ahead=length(found[1])),
    ),
    (
        phrase(rf"({LENGTH}) (?:later|after (?:that|it)|after(?= to |$)|despues(?! de)|mas tarde)"),
        lambda found, _: Parts(ahead=-length(found[1])),
    ),
    (phrase(rf"(?:at )?(?:a )?(?P<share>{_SHARE}) {_WAY}(?P<part>midnight|noon|midday)"), _clock),
    (phrase(rf"{_AT}?(?P<hour>12|twelve)(?::(?P<minute>\d\d))? ?(?P<part>midnight|noon|midday)"), _clock),
    (
        phrase(rf"(?:at |a )?(?:a |un )?(?P<share>{_SHARE}) {_WAY}{_HOUR}{_MARK}?{_OF_DAY}?"),
        _clock,
    ),
    (phrase(rf"{_AT}?{_HOUR}{_MINUTES} ?(?P<half>[ap])\.? ?m\b\.?{_OF_DAY}?"), _clock),
    (phrase(rf"{_AT}?(?P<hour>\d\d?):(?P<minute>\d\d){_MARK}?{_OF_DAY}?"), _clock),
    (phrase(rf"(?!for|by \d+ \w){_AT}{_HOUR}{_MINUTES}{_MARK}?{_OF_DAY}?{_NO_ADDRESS}"), _clock),
    (phrase(rf"(?:at |by |a (?:la )?)?{_MIDNIGHT}(?! snack| mass)"), fixed(Parts(clocks=(Clock(12, 0, "night"),)))),
    (phrase(r"(?:at |al? )?(noon|mid[ -]?day|medio ?dia)"), fixed(Parts(clocks=(Clock(12, 0, "pm"),)))),
    (
        phrase(rf"(?:this |esta |(?:first thing )?in the |at |(?:por|en|a|de) la |(?=toni))({DAY_PART})(?<! am)"),
        _day_part,
    ),
    *((phrase(pattern), fixed(Parts(day_parts=(part,)))) for part, pattern in _ROUTINES.items()),
]
# Only straight after a day, as in "tomorrow morning" but not "the morning pills".
AFTER_A_DAY: list[PhraseParser] = [
    (phrase("(?<=\0 )(?:and )?(morn(?:ing)?|afternoon|arvo|evening|eve|night|lunchtime)s?"), _day_part),
    (phrase("(?<=\0 )(?:de|toda la) (tarde|noche)"), _day_part),
    (phrase("(?<=\0 )(?:tempran(?:it)?o|am(?! i\\b))"), fixed(Parts(day_parts=("morning",)))),
    (phrase("(?<=\0 )pm"), fixed(Parts(day_parts=("afternoon",)))),
    (phrase(r"(?<=\0 )(?P<hour>[12]\d)(?:\.(?P<minute>\d\d))? ?(?P<exact>hs?)"), _clock),
]
# "My time" changes nothing. It is matched so that it is left out of the reminder's text.
OWN_ZONE: PhraseParser = phrase("(?<=\0 )(?:(?:my|local) time|hora local|mi hora|hora de aqui)"), fixed(Parts())
