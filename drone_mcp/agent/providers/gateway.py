"""The one address that a command-line program is given: its tools and its model, on loopback."""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from drone_mcp.agent.providers.provider import Session
from drone_mcp.agent.providers.relay import KEY_HEADERS, SERVER, ModelRelay


@dataclass(frozen=True)
class Gateway:
    url: str
    key: str  # stands in for the API key and the station's token, and dies with the attempt


class _EmbeddedServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the signals are the worker's


def _tool_server(session: Session) -> Server[object]:
    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(session.tools))

    async def call_tool(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        result = await session.call_tool(params.name, params.arguments or {})
        # A running program takes no new message, so a whisper travels with a tool's result.
        result.content += [
            types.TextContent(type="text", text=whisper) for whisper in session.take_whispers()
        ]
        return result

    return Server(SERVER, version="1", on_list_tools=list_tools, on_call_tool=call_tool)


@asynccontextmanager
async def serve_gateway(session: Session, relay: ModelRelay) -> AsyncIterator[Gateway]:
    key = secrets.token_urlsafe(32)
    routes = _tool_server(session).streamable_http_app(
        json_response=True,
        stateless_http=True,
        custom_starlette_routes=[Route("/{path:path}", relay.__call__, methods=["POST"])],
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            given = (headers.get(name, "").removeprefix("Bearer ") for name in KEY_HEADERS)
            if not any(secrets.compare_digest(each.encode(), key.encode()) for each in given):
                return await Response(status_code=401)(scope, receive, send)
            if scope["method"] != "POST":
                return await Response(status_code=405)(scope, receive, send)
        return await routes(scope, receive, send)

    server = _EmbeddedServer(
        uvicorn.Config(
            guarded, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=2
        )
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield Gateway(url, key)
        finally:
            server.should_exit = True
            await serving
