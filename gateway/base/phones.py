"""Reads phone numbers in any usual form, and compares them. The library is slow to import, and seldom needed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from phonenumbers import PhoneNumber

WHATSAPP = "whatsapp:"

_USER_ID = re.compile(r"[A-Z]{2}\.(?:ENT\.)?[A-Za-z0-9]{1,128}")
_NORTH_AMERICAN = re.compile(r"(?:1\W*)?\(?\d{3}\W+\d{3}\W+\d{4}|1\d{10}")


def address_of(typed: str, region: str | None) -> str:
    """Returns an E.164 number, prefixed with "whatsapp:" if typed that way, or a WhatsApp user ID, or else ""."""
    import phonenumbers

    digits = _without_prefix(typed)
    if _USER_ID.fullmatch(digits):
        return WHATSAPP + digits
    region = region or ("US" if _NORTH_AMERICAN.fullmatch(digits) else None)
    readings = [_parsed(digits, region), _parsed(f"+{digits}", None) if len(re.sub(r"\D", "", digits)) > 10 else None]
    numbers = [each for each in readings if each]
    in_full = phonenumbers.ValidationResult.IS_POSSIBLE  # excludes numbers that are only possible locally
    possible = [each for each in numbers if phonenumbers.is_possible_number_with_reason(each) == in_full]
    # A number with a plus is accepted as written, because numbering plans change faster than the library's tables.
    likeliest = [*filter(phonenumbers.is_valid_number, numbers), *possible, *(numbers if "+" in digits else ())]
    if not likeliest or re.search(r"[^\W\d]", digits):
        return ""
    number = phonenumbers.format_number(likeliest[0], phonenumbers.PhoneNumberFormat.E164)
    return WHATSAPP * ("whatsapp" in typed.lower()) + number


def region_of(typed: Iterable[str]) -> str | None:
    """Returns the country of the first number that has a country code."""
    import phonenumbers

    number = next(filter(None, (_parsed(_without_prefix(each), None) for each in typed)), None)
    return phonenumbers.region_code_for_country_code(number.country_code or 0) if number else None


def bare(address: str) -> str:
    return address.removeprefix(WHATSAPP)


def is_user_id(address: str) -> bool:
    return address.startswith(WHATSAPP) and bool(_USER_ID.fullmatch(bare(address)))


def comparable(address: str) -> str:
    """Normalises an address for comparison. WhatsApp adds a digit to mobile numbers in Mexico and Argentina."""
    if is_user_id(address):
        return address
    return re.sub(r"^(\+52)1(?=\d{10}$)|^(\+54)9(?=\d{10}$)", r"\1\2", bare(address))


def _without_prefix(typed: str) -> str:
    """Strips prefixes such as "tel:" and the invisible direction marks of a contact card, and turns 00 into +."""
    return re.sub(r"^\(?00", "+", re.sub(r"(?i)[\u200e\u200f\u202a-\u202e]|(?:whatsapp|tel|sms)\s*:\s*", "", typed))


def _parsed(digits: str, region: str | None) -> "PhoneNumber | None":
    import phonenumbers

    with suppress(phonenumbers.NumberParseException):
        return phonenumbers.parse(digits, region)
    return None
