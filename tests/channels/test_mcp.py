"""The MCP server, through the Python client."""

import os

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.coding import SPACE, repository
from tests.server import RECUERDA
from tests.support import texts

RESOURCE = "recuerda://memory/MEMORY.md"


async def work_a_session(client):
    """What it could recall of the owner's, and their MEMORY.md as it saw it."""

    async def call(tool, **arguments):
        result = await client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    tried = (await call("save", text="Tried Redis for carts", kind="attempt", reason="it lost them on restart"))[
        "entry"
    ]
    chosen = (await call("save", text="Carts are kept in SQLite", kind="decision", reason="they must survive"))["entry"]
    assert await call("link", source=tried["id"], relation="led_to", target=chosen["id"]) == {"outcome": "linked"}
    assert "lost them on restart" in (await call("why", query="why are carts in SQLite?"))["story"]
    assert chosen["text"] in (await client.call_tool("context", {})).content[0].text
    assert await call("forget", id=tried["id"]) == {"outcome": "forgotten"}

    for tool, arguments, said in (
        ("save", {"text": "x" * 2001}, "2,000"),
        ("recall", {"query": "blog", "space": "blog-g000001"}, "space"),
    ):
        refused = await client.call_tool(tool, arguments)
        assert refused.is_error and said in refused.content[0].text
    hits = (await call("recall", query="tabs or peanuts"))["hits"]
    return texts(hits), (await client.read_resource(RESOURCE)).contents[0].text


def test_over_stdio_with_no_server(gateway, home, tmp_path):
    for text in ("I prefer tabs in Python", "My daughter is allergic to peanuts"):
        gateway.save(text)
    environment = os.environ | {"RECUERDA_HOME": str(home), "RECUERDA_EMBEDDING_MODEL": "off"}

    async def session():
        server = StdioServerParameters(
            command=RECUERDA, args=["mcp"], env=environment, cwd=repository(tmp_path / "shop")
        )
        async with Client(server) as client:
            return await work_a_session(client)

    hits, memory = anyio.run(session)
    assert hits == ["I prefer tabs in Python"] and "tabs" in memory and "peanuts" not in memory
    assert [(fact.kind, fact.origin) for fact in gateway.facts(space="shop-g8f92be")] == [("decision", "agent")]


def test_over_http_with_a_token_that_can_be_revoked(start_server):
    server = start_server()
    for text in ("I prefer tabs in Python", "My daughter is allergic to peanuts"):
        server.post("facts", text=text)
    token = server.post("agents", name="helper", space=SPACE)["token"]

    async def session():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            return await work_a_session(client)

    hits, memory = anyio.run(session)
    assert hits == ["I prefer tabs in Python"] and "tabs" in memory and "peanuts" not in memory

    server.http.delete("/api/agents/helper")
    for authorization in (f"Bearer {token}", "Bearer wrong", "Basic x"):
        refused = server.http.post("/mcp", json={}, headers={"Authorization": authorization})
        assert (refused.status_code, refused.json()["error"]["code"]) == (401, "unauthorized")
    assert "Carts" not in server.log.read_text()
