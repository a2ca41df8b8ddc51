"""The codes that confirm a request on a channel whose sender can be forged.

The reply goes to the real address, so someone who forged it never sees the code.
"""

import hmac
import secrets
from datetime import timedelta

from gateway.base.message import Message
from layers.fact import now

CODE_DIGITS, CODE_LIFETIME = 6, timedelta(minutes=15)
SPENT = "spent"  # replaces a code after its one allowed guess


def new_code() -> str:
    return "".join(secrets.choice("123456789") for _ in range(CODE_DIGITS))


def is_right_code(answer: str, asked: Message) -> bool:
    return hmac.compare_digest(answer.encode(), asked.details.code.encode()) and now() - asked.at <= CODE_LIFETIME
