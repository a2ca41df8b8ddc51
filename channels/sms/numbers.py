"""Normalises the owner's and the assistant's phone numbers to the addresses that Twilio uses."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import phonenumbers

from gateway.base.errors import SettingsError
from gateway.base.settings import Settings, environment_name

WHATSAPP = "whatsapp:"

_POSSIBLE = phonenumbers.ValidationResult.IS_POSSIBLE  # excludes numbers that are only possible locally
_USER_ID = re.compile(r"[A-Z]{2}\.(?:ENT\.)?[A-Za-z0-9]{1,128}")
_NORTH_AMERICAN = re.compile(r"(?:1\W*)?\(?\d{3}\W+\d{3}\W+\d{4}|1\d{10}")


@dataclass(frozen=True)
class Numbers:
    """The owner's addresses and the assistant's."""

    owners: tuple[str, ...]  # E.164 numbers, prefixed with "whatsapp:" if typed that way, or WhatsApp user IDs
    own: str
    own_whatsapp: str

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Parses the numbers in the settings. One with no country code takes that of the first number that has one."""
        typed = [*settings.owner_phone, settings.twilio_phone_number]
        region = next(filter(None, map(_region_of, typed)), None)
        owners = tuple(dict.fromkeys(_address(each, region, "owner_phone") for each in settings.owner_phone))
        own = _address(settings.twilio_phone_number, region, "twilio_phone_number")
        whatsapp = _address(settings.twilio_whatsapp_number, region, "twilio_whatsapp_number")
        uses_whatsapp = any(each.startswith(WHATSAPP) for each in (own, *owners))
        whatsapp = whatsapp or (own if uses_whatsapp else "")
        return cls(owners, own, whatsapp and WHATSAPP + bare(whatsapp))

    @property
    def assistants(self) -> list[str]:
        return [*dict.fromkeys(filter(None, (self.own, self.own_whatsapp)))]

    def is_owner(self, address: str) -> bool:
        return _comparable(address) in map(_comparable, self.owners)

    def envelope_for(self, owner: str) -> dict[str, str]:
        if owner.startswith(WHATSAPP) or self.own.startswith(WHATSAPP) or not self.own:
            return {"to": WHATSAPP + bare(owner), "from": self.own_whatsapp}
        return {"to": owner, "from": self.own}


def bare(address: str) -> str:
    return address.removeprefix(WHATSAPP)


def is_user_id(address: str) -> bool:
    return address.startswith(WHATSAPP) and bool(_USER_ID.fullmatch(bare(address)))


def _comparable(address: str) -> str:
    """Normalises an address for comparison. WhatsApp adds a digit to mobile numbers in Mexico and Argentina."""
    if is_user_id(address):
        return address
    return re.sub(r"^(\+52)1(?=\d{10}$)|^(\+54)9(?=\d{10}$)", r"\1\2", bare(address))


def _address(typed: str, region: str | None, setting: str) -> str:
    if not typed:
        return ""
    digits = _without_prefix(typed)
    if setting == "owner_phone" and _USER_ID.fullmatch(digits):
        return WHATSAPP + digits
    region = region or ("US" if _NORTH_AMERICAN.fullmatch(digits) else None)
    readings = [_parsed(digits, region), _parsed(f"+{digits}", None) if len(re.sub(r"\D", "", digits)) > 10 else None]
    numbers = [each for each in readings if each]
    possible = [each for each in numbers if phonenumbers.is_possible_number_with_reason(each) == _POSSIBLE]
    # A number with a plus is accepted as written, because numbering plans change faster than the library's tables.
    likeliest = [*filter(phonenumbers.is_valid_number, numbers), *possible, *(numbers if "+" in digits else ())]
    if not likeliest or re.search(r"[^\W\d]", digits):
        raise SettingsError(f"{environment_name(setting)}: write {typed!r} with its country code, as in +15551234567.")
    number = phonenumbers.format_number(likeliest[0], phonenumbers.PhoneNumberFormat.E164)
    return WHATSAPP * ("whatsapp" in typed.lower()) + number


def _without_prefix(typed: str) -> str:
    """Strips prefixes such as "tel:" and the invisible direction marks of a contact card, and turns 00 into +."""
    return re.sub(r"^\(?00", "+", re.sub(r"(?i)[\u200e\u200f\u202a-\u202e]|(?:whatsapp|tel|sms)\s*:\s*", "", typed))


def _region_of(typed: str) -> str | None:
    number = _parsed(_without_prefix(typed), None)
    return phonenumbers.region_code_for_country_code(number.country_code or 0) if number else None


def _parsed(digits: str, region: str | None) -> phonenumbers.PhoneNumber | None:
    with suppress(phonenumbers.NumberParseException):
        return phonenumbers.parse(digits, region)
    return None
