"""MCP over streamable HTTP: the key check, call records and faults, in front of the real protocol server."""

from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import ListToolsResult, Tool
from starlette.responses import JSONResponse, PlainTextResponse

from . import mcp_schemas, mcp_tools
from .faults import GARBAGE, http_error, unavailable


class McpEndpoint:
    def __init__(self, cloud):
        self._cloud = cloud
        server = Server("supermemory", on_list_tools=self._list_tools, on_call_tool=self._call_tool)
        self.manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)

    async def intercept(self, request, message):
        """The response to a request that must not reach the protocol server, else None."""
        cloud, method, params = self._cloud, message.get("method"), message.get("params") or {}
        name, arguments = params.get("name"), params.get("arguments") or {}
        # Recorded here because the protocol server also lists tools for its own purposes.
        operation = {"tools/list": "tools", "tools/call": mcp_schemas.operation(name, arguments)}.get(method)
        if operation:
            cloud.record("mcp", operation, arguments, arguments.get("namespace") or arguments.get("containerTag"))
        # Clients shrug off a failed probe and try `initialize`, so the pair counts as one attempt.
        fault = cloud.faults.take("mcp", operation, spend=method != "server/discover")
        kind = fault and fault.kind

        if kind == "down":
            return unavailable()
        if "authorization" not in request.headers:
            return PlainTextResponse("Unauthorized", 401)
        if not cloud.accepts(request) or (fault and fault.at_transport):
            error = {"code": -32000, "message": "Invalid or expired token"}
            return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 401)
        if kind == "hang_after" and method == "tools/call":
            mcp_tools.call(cloud, name, arguments, request.headers.get("x-sm-project"))
        if kind in ("hang", "hang_after"):
            return await fault.hang()
        if kind and operation == "tools":
            # A listing has no isError to carry a failure.
            garbage = JSONResponse({"jsonrpc": "2.0", "id": message.get("id"), "result": GARBAGE})
            return garbage if kind == "garbage" else http_error(kind)
        request.scope["fault"] = kind
        return None

    async def _list_tools(self, context, params):
        return ListToolsResult(tools=[Tool(**tool) for tool in mcp_schemas.listing(self._cloud.generation)])

    async def _call_tool(self, context, params):
        request = context.request
        kind = request.scope["fault"]
        if kind == "garbage":
            # Valid MCP, so the client library stays quiet and the caller has to notice.
            return mcp_tools.result('{"ok": true}', GARBAGE)
        project = request.headers.get("x-sm-project")
        return mcp_tools.call(self._cloud, params.name, params.arguments or {}, project, kind)
