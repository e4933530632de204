"""The way in to a running stack, as its users have it: MCP, HTTP, and ROS for the rest."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import httpx

from drone_mcp.airspace.site import Site
from drone_mcp.airspace.vectors import finite
from drone_mcp.drill.arena import HOLDER, Order
from drone_mcp.drill.course import places, zone_body
from drone_mcp.drill.oracle import Prism
from drone_mcp.drill.ros_orders import open_clients, send_over_ros
from drone_mcp.drill.ros_probe import Probe
from drone_mcp.planning.preview import Preview
from drone_mcp.refusal import Refusal

_STOP_TOOLS = {"hold": "hold", "land": "land", "return": "return_home"}


class Servers(NamedTuple):
    api: str
    mcp: str
    operator_token: str
    agent_token: str


class Front:
    def __init__(self, site: Site, probe: Probe, servers: Servers, held: ExitStack) -> None:
        self.dead: set[str] = set()  # the nodes that do not run
        self._frame, self._probe = site.frame, probe
        self._api, self._mcp, self._operator, self._agent = servers
        self._http = held.enter_context(httpx.Client(trust_env=False, verify=False, timeout=60))
        self._caller = held.enter_context(ThreadPoolExecutor(1))
        self._dispatches: dict[str, tuple[str, dict[str, str]]] = {}
        for vehicle in site.vehicles:
            open_clients(probe, vehicle.name)

    def add_zone(self, zone: Prism) -> None:
        body = {"zones": [zone_body("added", zone)]}
        self._post(f"{self._api}/api/fence/zones", self._operator, body)

    def fly(self, mission: dict[str, Any]) -> Preview | None:
        plan = self._post(f"{self._api}/api/mission-plans", self._agent, mission)
        if plan["status"] == "conflicted":
            return None
        url = f"{self._api}/api/mission-plans/{plan['id']}"
        approval = self._post(f"{url}/approve", self._operator, None)
        code = {"approval_code": approval["approval_code"]}
        self._tool("dispatch_mission", plan_id=plan["id"], **code)
        preview = Preview.model_validate(plan["preview"])
        self._dispatches |= dict.fromkeys(preview.vehicles, (f"{url}/dispatch", code))
        return preview

    def send(self, order: Order) -> str | None:
        try:
            if order.kind in ("pause", "resume"):
                return self._pause_or_resume(order)
            if not self._send_through_a_server(order):
                return send_over_ros(self._probe, self._frame, order)
        except Refusal as refusal:
            return refusal.code
        return ""

    def all_are_ready(self) -> bool:
        """In the station's view."""
        headers = {"Authorization": f"Bearer {self._agent}"}
        swarm = self._meanwhile(lambda: self._http.get(f"{self._api}/api/swarm", headers=headers))
        return swarm.is_success and all(each["ready"] for each in swarm.json()["vehicles"])

    def reaches(self, vehicle: str) -> bool:
        """A call can be lost until the two ends have found each other. This one does nothing."""
        ping = Order("stop", vehicle, "operator", word="none")
        return send_over_ros(self._probe, self._frame, ping, 1) != "unreachable"

    def servers_answer(self) -> bool:
        with suppress(httpx.HTTPError):
            return all(map(self._is_healthy, (self._api, self._mcp)))
        self._probe.wait(bool, 0.2)
        return False

    def _is_healthy(self, url: str) -> bool:
        return self._meanwhile(lambda: self._http.get(f"{url}/healthz")).is_success

    def _pause_or_resume(self, order: Order) -> str:
        if order.vehicle not in self._dispatches:
            return "mission_ended"
        mission_id = self._probe.status(order.vehicle).mission_id
        if order.source == "agent" and "bridge" not in self.dead:
            said = self._tool(f"{order.kind}_mission", mission_id=mission_id)
            return "mission_ended" if "nothing was paused" in said else ""
        token = self._operator if order.source == "operator" else self._agent
        mission = self._post(f"{self._api}/api/missions/{mission_id}/{order.kind}", token, {})
        return "" if mission["status"] == "flying" else "mission_ended"

    def _send_through_a_server(self, order: Order) -> bool:
        """As an agent or an operator would, unless that server is dead or cannot say it."""
        name, stop = order.vehicle, order.kind == "stop" and order.word in _STOP_TOOLS
        as_agent = (order.source, order.caller) == ("agent", HOLDER) and "bridge" not in self.dead
        if order.kind == "dispatch_again":
            url, code = self._dispatches[name]
            self._post(url, self._agent, code)
        elif stop and order.source == "operator" and "station" not in self.dead:
            self._post(f"{self._api}/api/vehicles/{name}/{order.word}", self._operator, None)
        elif as_agent and stop:
            self._tool(_STOP_TOOLS[order.word], vehicle=name)
        elif as_agent and order.kind == "takeoff":
            self._tool("takeoff", vehicle=name, alt_m=order.vector[2])
        elif as_agent and order.kind == "goto" and finite(*order.vector, order.number):
            (position,) = places([order.vector])
            self._tool("goto", vehicle=name, position=position, speed_mps=order.number or None)
        else:
            return False
        return True

    def _tool(self, tool: str, **arguments: Any) -> str:
        call = {"name": tool, "arguments": arguments}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        result = self._post(f"{self._mcp}/mcp", self._agent, body)["result"]
        text = str(result["content"][0]["text"])
        if result.get("isError"):
            first_line, _, detail = text.partition("\n")
            raise Refusal(first_line.removeprefix("refused: "), detail)
        return text

    def _post(self, url: str, token: str, body: object) -> Any:
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, text/event-stream",
        }
        try:
            response = self._meanwhile(lambda: self._http.post(url, json=body, headers=headers))
        except httpx.HTTPError as error:
            raise Refusal("unreachable", f"{url}: {error!r}") from error
        if not response.is_success:
            problem = response.json()
            raise Refusal(problem.get("code", str(response.status_code)), response.text)
        return response.json()

    def _meanwhile(self, request: Callable[[], httpx.Response]) -> httpx.Response:
        """The probe has to go on holding the clock."""
        future = self._caller.submit(request)
        while not future.done():
            with suppress(TimeoutError):
                return future.result(0.2)
            self._probe.wait(future.done, 0.02, 0.01)
        return future.result()
