"""The few things that the owner asks for outright: remember, forget, undo."""

import re


def _any(phrases: str) -> str:
    return f"(?:{'|'.join(phrase.strip() for phrase in phrases.split(','))})"


_PLEASE = _any("please, pls, plz, porfa, por favor")
_POLITE = rf"¿?(?:(?:{_PLEASE}|(?:can|could|would) (?:you|u)|puedes|podr[ií]as)[ ,]+)*"
_REMEMBER = _any("""reme?m?e?ber, rmbr, keep in mind, (?:make a )?note(?= that| for|:)(?: for later)?, save this,
    (?:jot|write) (?:this )?down, for future reference, (?:don['’]?t|do not|never) (?:let me )?forget, recuerda,
    record[aá]r?, acu[eé]rdate(?: de)?, acordate, ap[uú]nta(?:te)?, anota, gu[aá]rda(?:me)? esto, ten en cuenta,
    no (?:te )?olvides(?: de)?, que no se te olvide""")
_FORGET = _any("forget, olv[ií]da(?:te|r)?, (?:delete|erase|borra|elimina)(?= (?:my|mi|what|that|the fact|lo |que ))")
_ABOUT = _any("""about, that, the fact that, what i (?:said|told you) about, de que, de, que,
    lo (?:que te dije )?(?:del?|sobre)""")

_TO_REMEMBER = re.compile(rf"{_POLITE}{_REMEMBER}\b[ ,:]*(?:(?:that|this|que|q|esto)\b[ ,:]*)?", re.IGNORECASE)
_TO_FORGET = re.compile(rf"{_POLITE}{_FORGET}\b[ ,:]*(?:{_ABOUT} +)?(.+)", re.IGNORECASE)
_UNDO = re.compile(rf"{_POLITE}(?:undo|deshaz(?:lo)?|deshacer)(?: (?:that|it|this|eso|{_PLEASE}))*[ .!]*", re.I)


def to_remember(text: str) -> str | None:
    """What follows "remember that"."""
    found = _TO_REMEMBER.match(text)
    return text[found.end() :].rstrip("? ") if found else None


def to_forget(text: str) -> str | None:
    """What follows "forget"; empty for "forget that". "Forget it" only means "never mind"."""
    found = _TO_FORGET.match(text)
    what = re.sub(rf",? {_PLEASE}$", "", found[1].rstrip(" .!?"), flags=re.IGNORECASE) if found else ""
    if what.lower() == "it" or not any(character.isalnum() for character in what):
        return None
    return "" if what.lower() in ("that", "this", "eso", "esto") else what


def is_undo(text: str) -> bool:
    return bool(_UNDO.fullmatch(text))
