"""A provider's token endpoint. It rotates the refresh token, and honours each one once."""

import base64
import hashlib
from urllib.parse import parse_qsl

from tests.standins.loopback import Loopback
from tests.standins.mail_servers import PASSWORD


class TokenServer(Loopback):
    def __init__(self):
        self.grants = 0
        self.access_token = PASSWORD  # which the mail servers also take as a bearer token
        self.challenge = None  # of the sign-in that "a-code" came from

    @property
    def settings(self):
        client = {"mail_oauth_token_url": self.url, "mail_oauth_client_id": "a-client"}
        return client | {"mail_oauth_refresh_token": "refresh-0", "mail_password": ""}

    def answer(self, request, body):
        form = dict(parse_qsl(body))
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest()).decode()
        is_granted = {
            "refresh_token": form.get("refresh_token") == f"refresh-{self.grants}",
            "authorization_code": (form.get("code"), proof.rstrip("=")) == ("a-code", self.challenge),
        }[form["grant_type"]]
        if not is_granted or form["client_id"] != "a-client":
            return request.answer(400, {"error": "invalid_grant"})
        self.grants += 1
        tokens = {"access_token": self.access_token, "refresh_token": f"refresh-{self.grants}"}
        return request.answer(200, tokens | {"expires_in": 3600, "token_type": "Bearer"})
