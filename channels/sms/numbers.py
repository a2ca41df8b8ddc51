"""The owner's and the assistant's phone numbers, as the addresses that Twilio uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from gateway.base.errors import SettingsError
from gateway.base.members import Member
from gateway.base.phones import WHATSAPP, address_of, bare, is_user_id, region_of
from gateway.base.settings import Settings, environment_name


@dataclass(frozen=True)
class Numbers:
    """The owner's addresses and the assistant's."""

    owners: tuple[str, ...]  # E.164 numbers, prefixed with "whatsapp:" if typed that way, or WhatsApp user IDs
    own: str
    own_whatsapp: str

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Parses the numbers in the settings. One with no country code takes that of the first number that has one."""
        region = region_of([*settings.owner_phone, settings.twilio_phone_number])
        owners = tuple(dict.fromkeys(_address(each, region, "owner_phone") for each in settings.owner_phone))
        own = _address(settings.twilio_phone_number, region, "twilio_phone_number")
        whatsapp = _address(settings.twilio_whatsapp_number, region, "twilio_whatsapp_number")
        uses_whatsapp = any(each.startswith(WHATSAPP) for each in (own, *owners))
        whatsapp = whatsapp or (own if uses_whatsapp else "")
        return cls(owners, own, whatsapp and WHATSAPP + bare(whatsapp))

    @property
    def assistants(self) -> list[str]:
        return [*dict.fromkeys(filter(None, (self.own, self.own_whatsapp)))]

    def of_member(self, member: Member) -> Sequence[str]:
        return self.owners if member.is_owner else [member.phone]

    def envelope_for(self, address: str) -> dict[str, str]:
        """A member who asks for WhatsApp gets an SMS if the assistant has no WhatsApp number."""
        if (address.startswith(WHATSAPP) and self.own_whatsapp) or self.own.startswith(WHATSAPP) or not self.own:
            return {"to": WHATSAPP + bare(address), "from": self.own_whatsapp}
        return {"to": bare(address), "from": self.own}


def _address(typed: str, region: str | None, setting: str) -> str:
    address = typed and address_of(typed, region)
    if typed and (not address or (is_user_id(address) and setting != "owner_phone")):
        raise SettingsError(f"{environment_name(setting)}: write {typed!r} with its country code, as in +15551234567.")
    return address
