"""The owner's phone numbers."""

import phonenumbers

from gateway.errors import SettingsError
from gateway.settings import Settings


def owner_numbers(settings: Settings) -> list[str]:
    """In E.164. A number with no country code is taken to be in the same country as the Twilio number."""
    numbers = []
    for typed in settings.owner_phone:
        try:
            own = settings.twilio_phone_number
            region = phonenumbers.region_code_for_number(phonenumbers.parse(own)) if own.startswith("+") else None
            numbers.append(
                phonenumbers.format_number(phonenumbers.parse(typed, region), phonenumbers.PhoneNumberFormat.E164)
            )
        except phonenumbers.NumberParseException:
            raise SettingsError(
                f"RECUERDA_OWNER_PHONE: write {typed!r} with its country code, as in +15551234567."
            ) from None
    return numbers
