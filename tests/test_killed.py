import random
import threading
from contextlib import suppress
from itertools import count

import httpx2

from tests.server import eventually
from tests.support import as_environment, cloud_settings, texts


def test_what_was_acknowledged_survives_sigkill_and_the_layers_agree(start_server, cloud, home):
    settings = as_environment(cloud_settings(cloud) | {"embedding_model": "off"})
    chance, numbers, kept, forgotten = random.Random(1), count(), set(), set()
    for _ in range(3):
        server = start_server(**settings)
        killer = threading.Timer(chance.uniform(0.1, 1.0), server.process.kill)
        with suppress(httpx2.TransportError):
            for done, number in enumerate(numbers):
                if done == 5:
                    killer.start()
                fact = server.post("facts", text=f"Crate A{number} holds tools")["fact"]
                if number % 3:
                    kept.add(fact["text"])
                else:
                    server.http.delete(f"/api/facts/{fact['id']}").raise_for_status()
                    forgotten.add(fact["text"])
        server.process.wait()

    server = start_server(**settings)
    current = sorted(texts(server.get("facts")["facts"]))

    assert kept
    assert kept <= set(current)
    assert len(set(current) - forgotten) == len(current)
    lines = [line for path in home.glob("memory/**/*.md") for line in path.read_text().splitlines()]
    assert sorted(line[2:].partition(" <!--")[0] for line in lines if line.startswith("- ")) == current
    eventually(lambda: sorted(text.partition("\n")[0] for text in cloud.texts()) == current, 90)
