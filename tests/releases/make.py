"""Writes a release's fixture: a lived-in home, its export, and what its API answers about it.

Run it at the commit of that release: `python -m tests.releases.make tests/releases/VERSION`
"""

import json
import sys
import tarfile
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import time_machine

from gateway.app.gateway import Gateway
from gateway.base.settings import validated
from tests.internals import internals
from tests.support import append, archive, client_of, edit, memory_file, say, started

ROUTES = ["facts?limit=1000", "facts?retired=true", "messages?limit=1000", "reminders", "graph?space=shop", "rules"]
ROUTES += ["agents", "conflicts", "review"]


def live(gateway, client):
    def post(route, **body):
        response = client.post(f"/api/{route}", json=body)
        assert response.status_code < 300, response.json
        return response.json

    for text in ("My daughter Lucía is allergic to peanuts", "I live in Lyon", "I moved to Valencia"):
        say(gateway, text)
    say(gateway, "the garage code is 4471")
    say(gateway, "mi hermano trabaja en Bilbao", "sms", thread="+12025550143")
    say(gateway, "remember that my locker is at Zanzibar gym")
    say(gateway, "what is Lucía allergic to?")
    for text in ("every Monday at 8am to take the bins out", "on 3 May 2041 at 10am to renew my passport"):
        say(gateway, f"remind me {text}")
    say(gateway, "remind me on 4 May 2041 at 9am to buy stamps")
    post("facts", text="I drink rooibos", pinned=True, tags=["drinks"])
    post("facts", text="Book the boiler service", kind="task")
    post("facts", text="The staging database is on port 5544", space="shop", agent=True)
    decision = post("facts", text="We use SQLite because it needs no server", kind="decision", space="shop")
    attempt = post("facts", text="Tried a JSON file, and writes collided", kind="attempt", space="shop")
    post("links", source=attempt["fact"]["id"], relation="led_to", target=decision["fact"]["id"])
    post("rules", text="Never use mocks in database tests", space="shop")
    archive(gateway, "We watched a documentary about octopuses", ("Ana", "They have three hearts"))
    append(memory_file(gateway), "\nThese are my own notes.\n\n- I wear contact lenses\n")
    gateway.recall("anything")
    gateway.backups.back_up()  # it keeps the locker and the stamps
    gateway.forget("my locker")
    say(gateway, "cancel the stamps reminder")
    edit(memory_file(gateway), "boiler service", "boiler check")
    gateway.recall("anything")
    return post("agents", name="helper", space="shop")["token"]


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, time_machine.travel(datetime(2026, 3, 14, 10, tzinfo=UTC)):
        with Gateway(validated({"home": (home := Path(scratch, "home")), "timezone": "Europe/Madrid"})) as gateway:
            internals(gateway).models.wait()
            token = live(gateway, client := client_of(started(gateway)))
            answers = {f"/api/{route}": client.get(f"/api/{route}").json for route in ROUTES}
            gateway.backups.export(folder / "export.jsonl")
        (home / "AGENTS.md").unlink()  # it names paths of this machine
        (folder / "answers.json").write_text(json.dumps({"agent_token": token, "answers": answers}) + "\n")
        with tarfile.open(folder / "home.tar.gz", "w:gz") as archive_file:
            archive_file.add(home, "home")
