"""The worker's calls to the station. Each is safe to repeat, and is repeated until answered."""

import asyncio
import logging
from typing import Any

import httpx
from pydantic import BaseModel

from drone_mcp.agent.tls import trusted
from drone_mcp.agent.waiting import back_off
from drone_mcp.api.problems import bearer, refusal_in
from drone_mcp.refusal import Refusal

log = logging.getLogger(__name__)
FLEET = "/api/fleet"


class StationLink:
    def __init__(self, url: str, token: str, heartbeat_interval_s: float) -> None:
        self._http = httpx.AsyncClient(
            base_url=url, headers=bearer(token), timeout=20, verify=trusted()
        )
        # A station that has just started waits two intervals for each heartbeat.
        self._longest_pause_s = min(heartbeat_interval_s / 2, 15)
        self._reachable = True

    async def aclose(self) -> None:
        await self._http.aclose()

    async def get(self, path: str, **params: str) -> httpx.Response:
        return await self._send("GET", path, params=params)

    async def post(self, path: str, body: BaseModel | None = None) -> httpx.Response:
        return await self._send("POST", path, json=body.model_dump(mode="json") if body else None)

    async def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        pauses = back_off(self._longest_pause_s)
        while True:
            try:
                response = await self._http.request(method, path, **request)
            except httpx.RequestError as error:
                trouble = str(error) or type(error).__name__
            else:
                if response.status_code < 500 and response.status_code not in (408, 429):
                    break
                trouble = f"HTTP {response.status_code}"
            if self._reachable:
                log.warning("No answer from %s (%s). Trying on.", self._http.base_url, trouble)
            self._reachable = False
            await asyncio.sleep(next(pauses))
        if not self._reachable:
            log.info("The station answers again.")
        self._reachable = True
        if not response.is_success:
            raise refusal_in(response) or Refusal(
                "not_a_station",
                f"{response.url} answered HTTP {response.status_code}.",
                "Check station.url.",
            )
        return response
