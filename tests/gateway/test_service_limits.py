"""The limits that Supermemory, Qdrant and language models really have."""

import json

import numpy as np
import pytest

from gateway.sync.remote import RECHECK_SECONDS
from layers.contract import Query
from layers.qdrant import ArchiveVectors, Server
from tests.plugins import remote
from tests.standins.loopback import Loopback
from tests.support import append, memory_file, say


@pytest.mark.parametrize("operation", ["save", "search"])
@pytest.mark.parametrize(("status", "remedy"), [(402, "credits"), (429, "quota")])
def test_status_gives_the_remedy_while_the_cloud_refuses_and_then_recovers(
    connected, cloud, later, operation, status, remedy
):
    cloud.fail(status, operation)
    connected.save("I drink rooibos")
    connected.recall("rooibos")
    for _ in range(3):
        later(3600)
        remote(connected).run()
        [problem] = connected.health().problems
        assert (remedy in problem, f"HTTP {status}" in problem) == (True, True)

    cloud.recover()
    later(RECHECK_SECONDS)
    remote(connected).run()

    assert (connected.health().layers["supermemory"], connected.health().problems, len(cloud.texts())) == ("ok", [], 1)


def test_a_search_for_more_than_ten_hits_gets_them(connected, cloud):
    for number in range(15):
        cloud.seed("recuerda_personal", f"I collect stamps from island {number}")

    assert [len(remote(connected).layer.search(Query("collect stamps", limit=n, timeout=30))) for n in (10, 14)] == [
        10,
        14,
    ]


class StrictQdrant(Loopback):
    def __init__(self):
        self.ids = []

    def answer(self, request, body):
        if len(body) > 32 << 20:
            return request.answer(400, {"status": {"error": "Payload error: JSON payload is larger than allowed"}})
        self.ids += [point["id"] for point in json.loads(body).get("points", [])]
        result = {"operation_id": 0, "status": "completed"} if request.command == "PUT" else []
        return request.answer(200, {"result": result, "status": "ok", "time": 0})


def test_long_messages_reach_qdrant_in_requests_that_it_accepts():
    passages = np.random.default_rng(0).normal(0, 0.05, (1500, 384)).astype(np.float32)
    with StrictQdrant() as qdrant:
        ArchiveVectors(Server(qdrant.url), "r").put(dict.fromkeys(range(3), ("personal", passages)))

    assert qdrant.ids == [0, 1, 2]


@pytest.mark.parametrize("llm", ["anthropic"], indirect=True)
@pytest.mark.parametrize(("thinks", "most_tokens"), [(10_000, 64_000), (0, 8192)])
def test_the_cap_leaves_room_for_thinking_and_suits_an_older_model(open_gateway, llm, thinks, most_tokens):
    llm.thinks, llm.most_tokens = thinks, most_tokens

    assert say(open_gateway(**llm.settings), "hello there").text == llm.reply


@pytest.mark.parametrize(("context", "sizes"), [(None, range(5000, 7500)), (16_384, range(11_000, 14_000))])
def test_a_prompt_fits_ollamas_context(open_gateway, llm, context, sizes):
    gateway = open_gateway(**llm.settings | {"llm": "ollama:a-model", "llm_context_tokens": context})
    gateway.save("I drink rooibos")
    append(
        memory_file(gateway),
        "\n" + "Speak to me like a pirate, and keep it short and to the point at all times.\n" * 160,
    )

    assert say(gateway, "hello there").text == llm.reply
    assert sum(len(each["content"]) for each in llm.requests[-1]["messages"]) in sizes
    assert llm.requests[-1]["reasoning_effort"] == "none"
