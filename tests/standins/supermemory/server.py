"""Serves both endpoints on one loopback port, from a background thread."""

import asyncio
import json
import socket
import threading

import uvicorn
from starlette.requests import ClientDisconnect, Request

from . import rest_endpoint
from .mcp_endpoint import McpEndpoint


class LoopbackServer:
    def __init__(self, cloud):
        self._cloud = cloud
        self._mcp = McpEndpoint(cloud)
        # Naming the protocol makes asyncio turn off Nagle's algorithm, which costs 40 ms a request.
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        self._socket.bind(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self._uvicorn = _Uvicorn(
            uvicorn.Config(self._app, interface="asgi3", lifespan="off", ws="none", log_config=None, access_log=False)
        )
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), name="supermemory", daemon=True)

    def start(self):
        self._thread.start()
        if not self._uvicorn.listening.wait(10):
            raise RuntimeError("the Supermemory stand-in did not start")

    def stop(self):
        self._uvicorn.stop()
        self._thread.join(10)

    async def _serve(self):
        async with self._mcp.manager.run():
            await self._uvicorn.serve([self._socket])

    async def _app(self, scope, receive, send):
        request = Request(scope, receive)
        try:
            raw = await request.body()
        except ClientDisconnect:
            return
        if scope["path"] == "/mcp":
            response = await self._mcp.intercept(request, _json_object(raw)) or self._mcp.manager.handle_request
        else:
            response = await rest_endpoint.respond(self._cloud, request, _json_object(raw))
        unread = [{"type": "http.request", "body": raw}]

        async def replay():
            # The protocol server expects to be the first to read the body.
            return unread.pop() if unread else await receive()

        await response(scope, replay, send)


class _Uvicorn(uvicorn.Server):
    """Stops at once: the stock server polls every 0.1 s and waits for its clients."""

    def __init__(self, config):
        super().__init__(config)
        self.listening = threading.Event()

    def stop(self):
        self._loop.call_soon_threadsafe(self._stopping.set)

    async def main_loop(self):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        self.listening.set()
        await self._stopping.wait()

    async def shutdown(self, sockets=None):
        for listener in self.servers:
            listener.close()
        if self.server_state.tasks:
            await asyncio.wait(self.server_state.tasks, timeout=0.1)  # Lets released requests send their 503.
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await asyncio.sleep(0.005)  # Aborted sockets only close on a later turn of the loop.


def _json_object(raw):
    try:
        body = json.loads(raw)
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}
