"""A household on every channel and outside service, which records who may know each secret word."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from hashlib import sha256

from layers.fact import now
from tests.household import People
from tests.internals import internals
from tests.support import OWNER, PHONE, append, mail, signed_sms

PHONES = {"Olga": PHONE, "Ana": "+15550000013", "Luis": "+15550000014"}
ADDRESSES = {"Olga": OWNER, "Ana": "ana@example.com", "Luis": "luis@example.com"}
NAMES = [*PHONES]
SPACES = ["personal", "work", "flat"]
WAYS = ["api", "chat", "sms", "mail", "file", "agent", "hook", "list", "event", "reminder", "archive", "rule", "secret"]
TOPIC = "locker"  # every secret is about this, so that a search for it would find any of them


@dataclass
class Secret:
    word: str
    author: str
    space_id: str | None  # the shared space that it was told in
    space: str
    is_shareable: bool
    ids: set = field(default_factory=set)
    known_to: set = field(default_factory=set)  # everyone who has ever been allowed to know it


class World(People):
    """It keeps its own account of who is in each space, and never asks the product who may see something."""

    def __init__(self, gateway):
        super().__init__(gateway)
        others = [self.add(name, phone=PHONES[name], email=ADDRESSES[name]) for name in NAMES[1:]]
        self.people = {each.name: each for each in (self.owner, *others)}
        self.agents = {
            name: each.post("agents", name="helper", personal=True)["token"] for name, each in self.people.items()
        }
        self.secrets, self.members, self._counter = [], defaultdict(set), itertools.count()

    def tell(self, name, way, space):
        person, number = self.people[name], next(self._counter)
        word = "zq" + sha256(str(number).encode()).hexdigest()[:8].translate(str.maketrans("0123456789", "ghjkmnprst"))
        space = "personal" if way in ("sms", "mail") else space
        space_id = next((each["id"] for each in person.get("spaces")["spaces"] if each["name"] == space), None)
        before = self.ids_of(person)
        getattr(self, f"_by_{way}")(person, word, space, number)
        is_shareable = way not in ("reminder", "archive")
        self.secrets.append(Secret(word, name, space_id, space, is_shareable, self.ids_of(person) - before, {name}))
        self._note_who_knows()

    def share(self, name, space, writers, readers):
        person, (writer_ids, reader_ids) = (
            self.people[name],
            ([self.people[n].id for n in g] for g in (writers, readers)),
        )
        response = person.http.post("/api/spaces", json={"name": space, "writers": writer_ids, "readers": reader_ids})
        if response.status_code == 200:
            self.members[space_id := response.json["id"]] = {name, *writers, *readers}
            for each in self.secrets:
                if (each.author, each.space) == (name, space):
                    each.space_id = space_id
        self._note_who_knows()

    def hidden_from(self, name):
        return [each for each in self.secrets if name not in each.known_to]

    def ids_of(self, person):
        """The ids of the member's facts, messages and reminders, but not those of other members' facts."""
        store = internals(person.gateway).store
        person.gateway.pull()
        facts = {key for key, fact in store.everything().items() if fact.person == "owner"}
        return {*facts, *store.archive.ids(), *(each.id for each in store.reminders.everything())}

    def run_jobs(self):
        for person in self.people.values():
            person.gateway.catch_up()
            person.gateway.monitor.sync_remotes()
            internals(person.gateway).coding.hook_handler.drain(wait=5)
            internals(person.gateway).dispatcher.run()
            for channel in ("sms", "email"):
                person.gateway.outbox.deliver(channel)

    def text(self, name, body):
        return self.client().post("/sms", **signed_sms(body, f"SM{next(self._counter)}", PHONES[name])).text

    def write(self, name, body):
        raw = bytes(mail(body, From=ADDRESSES[name]))
        return self.people[name].http.post("/api/mail", data=raw).text

    def _note_who_knows(self):
        for each in self.secrets:
            each.known_to |= self.members[each.space_id] if each.is_shareable else set()

    def _by_api(self, person, word, space, number):
        person.http.post("/api/facts", json={"text": f"The {TOPIC} {number} holds {word}", "space": space})

    def _by_secret(self, person, word, space, number):
        body = {"text": f"The password of {TOPIC} {number} is {word}", "space": space}
        person.http.post("/api/facts", json=body)

    def _by_chat(self, person, word, space, number):
        person.say(f"remember that my {TOPIC} {number} holds {word}", space)

    def _by_sms(self, person, word, space, number):
        self.text(person.name, f"remember that my {TOPIC} {number} holds {word}")

    def _by_mail(self, person, word, space, number):
        self.write(person.name, f"Remember that my {TOPIC} {number} holds {word}")

    def _by_file(self, person, word, space, number):
        memory = person.gateway.home.memory
        (path := memory / ("" if space == "personal" else f"spaces/{space}") / "MEMORY.md").parent.mkdir(
            0o700, True, True
        )
        append(path, f"\n- The {TOPIC} {number} holds {word}\n")
        person.texts()

    def _by_agent(self, person, word, space, number):
        body = {"text": f"The {TOPIC} {number} uses {word}", "kind": "decision", "space": space}
        self.client(self.agents[person.name]).post("/api/agent/save", json=body)

    def _by_hook(self, person, word, space, number):
        steps = [{"kind": "owner", "text": f"Look at {word} in the {TOPIC}"}, {"kind": "assistant", "text": word}]
        body = {"moment": "turn", "session": f"s{number}", "space": space, "steps": steps}
        self.client(self.agents[person.name]).post("/api/agent/event", json=body)
        internals(person.gateway).coding.hook_handler.drain(wait=5)

    def _by_list(self, person, word, space, number):
        person.http.post("/api/lists", json={"name": TOPIC, "items": [word], "space": space})

    def _by_event(self, person, word, space, number):
        start = f"{now() + timedelta(days=1):%Y-%m-%d}T{8 + number % 12:02}:00"
        person.http.post("/api/agenda", json={"title": f"{TOPIC} {word}", "start": start, "space": space})

    def _by_reminder(self, person, word, space, number):
        person.say(f"remind me in 2 hours to empty the {TOPIC} {word}", space)

    def _by_archive(self, person, word, space, number):
        messages = [{"id": f"m{number}", "speaker": "user", "text": f"The {TOPIC} has {word}"}]
        person.post("conversations", id=f"c{number}", space=space, messages=messages)

    def _by_rule(self, person, word, space, number):
        person.http.post("/api/rules", json={"text": f"Always put {word} in the {TOPIC}", "space": space})
