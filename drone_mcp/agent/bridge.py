"""The station's MCP server, called under the attempt's own token."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, Tool

from drone_mcp.agent.tls import trusted
from drone_mcp.agent.waiting import back_off
from drone_mcp.refusal import Refusal

PATIENCE_S = 60
CALL_TIMEOUT_S = 60
T = TypeVar("T")


class Bridge:
    """Connects for each call, so that a restart of the station costs nothing but time."""

    def __init__(self, url: str, token: str) -> None:
        self._url = url
        self._http = httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {token}"}, timeout=CALL_TIMEOUT_S, verify=trusted()
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    async def describe(self) -> tuple[str, list[Tool]]:
        """The server's instructions and its tools."""

        async def ask(client: Client) -> tuple[str, list[Tool]]:
            return client.instructions or "", (await client.list_tools()).tools

        return await self._connected(ask, repeatable=True)

    async def call(self, name: str, arguments: dict[str, Any]) -> CallToolResult:
        return await self._connected(lambda client: client.call_tool(name, arguments), False)

    async def _connected(self, ask: Callable[[Client], Awaitable[T]], repeatable: bool) -> T:
        deadline, pauses = time.monotonic() + PATIENCE_S, back_off(2)
        while True:
            sent = False
            transport = streamable_http_client(self._url, http_client=self._http)
            try:
                # Validating would fetch the list of tools again for every call.
                async with Client(
                    transport, read_timeout_seconds=CALL_TIMEOUT_S, validate_tool_results=False
                ) as client:
                    sent = True
                    return await ask(client)
            except (ExceptionGroup, MCPError, httpx2.HTTPError) as error:
                cause: BaseException = error
                while isinstance(cause, ExceptionGroup):
                    cause = cause.exceptions[0]
            if sent and not repeatable:
                raise Refusal(
                    "outcome_unknown",
                    f"The call left, and no result came back ({cause}).",
                    "Look at the state before you repeat it.",
                )
            if time.monotonic() > deadline:
                raise Refusal(
                    "bridge_unreachable",
                    f"The MCP server at {self._url} failed for {PATIENCE_S} s ({cause}).",
                    "Check the worker's station.mcp_url.",
                )
            await asyncio.sleep(next(pauses))
