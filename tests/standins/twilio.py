"""Twilio's endpoint for sending a message."""

from base64 import b64encode
from urllib.parse import parse_qsl

from tests.standins.loopback import Loopback
from tests.support import SMS_SETTINGS, TWILIO_TOKEN

ACCOUNT, NUMBER = "AC" + "0" * 32, "+15550000002"


class Twilio(Loopback):
    def __init__(self):
        self.sent = []
        self.refusal = None  # an HTTP status and one of Twilio's codes

    @property
    def settings(self):
        return SMS_SETTINGS | {
            "twilio_account_sid": ACCOUNT,
            "twilio_phone_number": NUMBER,
            "twilio_base_url": self.url,
        }

    def post(self, request, body):
        form, refusal = dict(parse_qsl(body)), self.refusal
        if request.headers["Authorization"] != f"Basic {b64encode(f'{ACCOUNT}:{TWILIO_TOKEN}'.encode()).decode()}":
            refusal = 401, 20003
        elif request.path != f"/2010-04-01/Accounts/{ACCOUNT}/Messages.json":
            refusal = 404, 20404
        elif len(form["Body"]) > 1600:
            refusal = 400, 21617
        if refusal:
            request.answer(refusal[0], {"code": refusal[1], "message": "Refused", "status": refusal[0]})
        else:
            self.sent.append(form)
            request.answer(201, {"sid": f"SM{len(self.sent):032}", "status": "queued"})
