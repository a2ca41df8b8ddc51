"""Time zones by the names that people give them. Patterns match folded text.

A zone is stored as its name: one from the IANA database, or a fixed offset such as "UTC+05:30".
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo, available_timezones

from layers.words import fold, wordset

# Common zones, each with aliases that the IANA database lacks. If several fit the evidence, the first wins.
_COMMON = """
    America/New_York: est, edt, et, eastern, east coast, este, costa este, nueva york, ny, nyc, boston, miami, atlanta,
        florida, philadelphia, dc, washington dc, new jersey, ohio, massachusetts, virginia, north carolina
    America/Los_Angeles: pst, pdt, pt, pacific, west coast, pacifico, costa oeste, california, la, sf, san francisco,
        bay area, san diego, seattle, portland, oregon, las vegas, nevada
    America/Chicago: cst, cdt, ct, central, texas, dallas, houston, austin, minneapolis, nashville, illinois
    America/Denver: mst, mdt, mt, mountain, montana, colorado, utah, salt lake city, new mexico
    Europe/London: bst, uk, british, england, scotland, wales, manchester, edinburgh, londres, inglaterra, reino unido
    Europe/Madrid: espana, espanola, spanish, peninsular, peninsula, barcelona, valencia, sevilla, bilbao, malaga
    CET: cet, cest, central european, central europe, europa central
    Europe/Athens: eet, eest, eastern european, atenas, grecia
    America/Mexico_City: cdmx, ciudad de mexico, centro, centro de mexico, mexicana, guadalajara
    America/Sao_Paulo: brt, brasil, brasilia, rio de janeiro
    America/Argentina/Buenos_Aires: argentina
    America/Bogota: colombiana, medellin, cali
    America/Santiago: chilena
    America/Lima: peruana
    America/Caracas: venezolana
    America/Guayaquil: quito
    America/Santo_Domingo: republica dominicana
    America/Toronto: ottawa, montreal, ontario, quebec
    America/Halifax: ast, adt, atlantic
    America/Edmonton: calgary, alberta
    America/Phoenix: arizona
    America/Anchorage: akst, akdt, alaska
    Pacific/Honolulu: hst, hawaii, hawai
    Atlantic/Canary: canarias, canaria, canary islands, tenerife
    Europe/Lisbon: lisboa, porto, western european
    Europe/Berlin: alemania, german, munich, frankfurt, hamburg
    Europe/Paris: francia, french
    Europe/Rome: roma, italia, milan
    Europe/Zurich: suiza, geneva
    Europe/Dublin: irlanda, irish
    Europe/Moscow: msk, moscu
    Europe/Kyiv: kiev, ucrania
    Asia/Kolkata: ist, indian, delhi, new delhi, mumbai, bangalore, bengaluru
    Asia/Shanghai: beijing, pekin
    Asia/Tokyo: jst, tokio, japon
    Asia/Seoul: kst, korea, south korea, corea, seul
    Asia/Singapore: sgt, singapur
    Asia/Hong_Kong: hkt
    Asia/Dubai: uae, abu dhabi
    Australia/Sydney: aest, aedt, sidney, canberra
    Australia/Adelaide: acst, acdt
    Australia/Perth: awst
    Pacific/Auckland: nzst, nzdt, nz, wellington, nueva zelanda
    UTC: utc, gmt, zulu, greenwich
"""
_ALIASES = {
    name: [alias.strip() for alias in aliases.split(",")]
    for name, aliases in re.findall(r"(\S+): ([^:]+)\n(?= +\S+:|$)", _COMMON)
}
# IANA place names that are also ordinary words, and countries that span several zones.
_NOT_ZONES = wordset("christmas easter wake reunion midway center troll chad georgia canada australia russia")
_OFFSET = re.compile(r"(?:utc|gmt) ?([-+−]) ?(\d\d?)(?::?([0-5]\d))?")
_AROUND_A_NAME = re.compile(
    r"^(?:the |el |la (?=hora|zona|de))?(?:(?:hora(?:rio)?|zona horaria|huso horario|tiempo) )?(?:del? (?:la )?)?"
    r"(?:us )?|(?: (?:standard|daylight|summer|mean))?(?: time ?zone| time)?$"
)
_LEAD = r",? ?\(?(?:(?:in|en) (?=.{0,30}(?:time|hora)|utc|gmt|[ecmp][sd]t\b))?"
_END_OF_NAME = r"""(?= ?[.,;:!?)\0]| ?$| (?:to|that|about|of|for|and|on|every|please|pls|para|de|que|q|y|porfa
    |\w+[aei]r(?:l[aeo]s?|[mst]e)?\b(?<!center)(?<!pier)(?<!corner))\b)""".replace("\n    ", "")
_NAME_PATTERNS = [
    re.compile(rf"{_LEAD}(?P<name>{naming})(?![\w/])\)?")
    for naming in (
        _OFFSET.pattern,
        r"[a-z]+/[a-z_/-]+",
        *(rf"(?:[a-z]+ ){{{count}}}time(?: ?zone)?" for count in (4, 3, 2, 1)),
        *(rf"(?:hora|horario|tiempo)(?: [a-z]+){{{count}}}(?<! la)(?<! este)" for count in (5, 4, 3, 2, 1)),
        "hora(?:rio)? del? (?:la costa )?este",
        r"(?:utc|gmt)(?! ?[-+] ?\d)|msk|brt|(?:[a-z]{1,2}[sd]|ce|ee|sg|hk)t",
        # These have other meanings: "at 3 CT scan", "at 5 central park".
        rf"(?:[ecmp]t|eastern|central|mountain|pacific){_END_OF_NAME}",
    )
]
_UNKNOWN_ZONE = re.compile(
    r" (?:(?:[A-Z][a-z]+ ){1,2}time(?= to | that | about |\W*$)|hora de [A-Z]\w+|(?i:utc|gmt) ?[-+] ?\d+)"
)


def zone_of(name: str) -> tzinfo:
    """Returns the zone with this stored name. Raises KeyError, ValueError or OSError if there is none."""
    if offset := _OFFSET.fullmatch(name.lower()):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        if size > timedelta(hours=14):
            raise ValueError(f"No place is at {name}.")
        return timezone(size if offset[1] == "+" else -size)
    return ZoneInfo(name)


def zone_called(words: str, usual: tzinfo = UTC) -> str | None:
    """Returns the zone for "PST", "London time", "hora de Madrid" or "UTC+2", or None.

    An ambiguous abbreviation such as "IST" means the `usual` zone, if that zone uses it.
    """
    whole = " ".join(fold(words).split())
    said = _AROUND_A_NAME.sub("", whole)
    if _OFFSET.fullmatch(said):
        try:
            return str(zone_of(said))
        except ValueError:
            return None
    if said not in ("utc", "gmt") and said.upper() in {each.tzname() for each in _in_both_seasons(usual)}:
        said = str(usual).lower() if str(usual).lower() in _names() else said
    # The article may be part of the name: "hora de La Paz".
    return next((_names()[each] for each in (said, f"la {said}", f"el {said}") if each in _names()), None)


def zone_at_start(text: str, folded: str, usual: tzinfo) -> tuple[int, str | None] | None:
    """Matches a zone's name at the start of the text after a time. Returns its length, and the zone if it is known."""
    for pattern in _NAME_PATTERNS:
        found = pattern.match(folded)
        if found and (name := zone_called(found["name"], usual)):
            return found.end(), name
    unknown = _UNKNOWN_ZONE.match(text)
    return (unknown.end(), None) if unknown else None


def of_device(name: str) -> tzinfo | None:
    """Returns the zone that a device reports. None for UTC, which many servers and browsers report everywhere."""
    with suppress(KeyError, ValueError, OSError):
        if name and not is_utc(zone := zone_of(name)):
            return zone
    return None


def is_utc(zone: tzinfo) -> bool:
    return not any(each.utcoffset() for each in _in_both_seasons(zone))


def agree(first: tzinfo, second: tzinfo, moment: datetime) -> bool:
    return moment.astimezone(first).utcoffset() == moment.astimezone(second).utcoffset()


def likeliest_at(offset: tzinfo, moment: datetime, preferred: Iterable[str]) -> str:
    """Returns the likeliest named zone with that offset, since an offset alone says nothing of daylight saving."""
    places = (name for name in (*preferred, *_ALIASES) if name.lower() in _names())
    return next((name for name in places if agree(zone_of(name), offset, moment)), str(offset))


def zone_of_number(number: str) -> str | None:
    """Returns the likeliest zone for a phone number such as "+14155552671", and None for any other text."""
    if not re.fullmatch(r"(?:\w+:)?\+\d+", number):
        return None
    from phonenumbers import NumberParseException, parse, timezone  # its tables are slow to load

    try:
        return _likeliest([name for name in timezone.time_zones_for_number(parse(number)) if name.lower() in _names()])
    except NumberParseException:
        return None


def _likeliest(names: list[str]) -> str | None:
    return next((name for name in (*_ALIASES, *names) if name in names), None)


def _in_both_seasons(zone: tzinfo) -> list[datetime]:
    return [datetime(datetime.now(UTC).year, month, 15, tzinfo=zone) for month in (1, 7)]


@cache
def _names() -> dict[str, str]:
    """Maps each zone's name, city, country and aliases, in lower case, to its name."""
    names = {name.lower(): name for name in available_timezones() if "/" in name}
    by_country: dict[str, list[str]] = {}
    for code, _, name, *_ in _table("zone.tab"):
        by_country.setdefault(code, []).append(name)
        names[name.rpartition("/")[2].replace("_", " ").lower()] = name
    for code, country in _table("iso3166.tab"):
        if code not in ("US", "AQ") and (likeliest := _likeliest(by_country.get(code, []))):
            names[fold(country)] = likeliest
    names |= {alias: name for name, aliases in _ALIASES.items() for alias in aliases}
    return {said: name for said, name in names.items() if said not in _NOT_ZONES}


def _table(name: str) -> list[list[str]]:
    lines = files("tzdata").joinpath("zoneinfo", name).read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]
