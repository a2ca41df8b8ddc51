"""A household for tests: the owner, Ana and Luis write in "household", Marta reads it, and Tom is outside it."""

from dataclasses import dataclass

from channels.web import create_app
from channels.wiring import Channels
from gateway.app.gateway import Gateway
from tests.server import TOKEN


@dataclass
class Person:
    """One member, as they use the API."""

    id: str
    name: str
    token: str
    http: object
    gateway: Gateway

    def get(self, route, **query):
        return _json(self.http.get(f"/api/{route}", query_string=query))

    def post(self, route, **body):
        return _json(self.http.post(f"/api/{route}", json=body))

    def save(self, text, space=None, **more):
        return self.post("facts", text=text, space=space, **more)["fact"]

    def say(self, text, space=None, **more):
        return self.post("messages", text=text, space=space, **more)

    def texts(self, space=None):
        return [fact["text"] for fact in self.get("facts", space=space or "")["facts"]]


class People:
    """The owner, who is called Olga, and whoever `add` invites."""

    def __init__(self, gateway, channels=None):
        self.channels = channels or Channels(gateway)
        self.app = create_app(self.channels, [TOKEN])
        self.owner = Person("owner", "Olga", TOKEN, self.client(TOKEN), gateway)
        self.owner.http.patch("/api/me", json={"name": "Olga"})

    def client(self, token=""):
        client = self.app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
        return client

    def add(self, name, **addresses):
        invited = self.owner.post("members", name=name, **addresses)
        token = _json(self.client().post("/api/join", json={"invite": invited["invite"]}))["token"]
        return Person(invited["id"], name, token, self.client(token), self.owner.gateway.household.by_token(token))


class Family(People):
    def __init__(self, gateway, channels=None):
        super().__init__(gateway, channels)
        self.ana = self.add("Ana", phone="+15550000002", email="ana@example.com")
        self.luis = self.add("Luis", phone="+15550000003", email="luis@example.com")
        self.marta, self.tom = self.add("Marta"), self.add("Tom")
        self.owner.post("spaces", name="household", writers=[self.ana.id, self.luis.id], readers=[self.marta.id])


def _json(response):
    assert response.status_code == 200, response.text
    return response.json
