"""A router on which no route can be added without saying its class and who may call it."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.routing import APIRoute

from drone_mcp.api.principal import ROLES, Principal, Role
from drone_mcp.station.http.access_control import AccessControl
from drone_mcp.station.http.policy import Policy, RouteClass
from drone_mcp.station.http.problems import MEDIA_TYPE
from drone_mcp.station.station import Station

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
_PROBLEM = {
    "description": "A refusal.",
    "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}
_KEY = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()
        policy = Policy.from_openapi(self.openapi_extra or {})

        async def guarded(request: Request) -> Response:
            access_control: AccessControl = request.app.state.access_control
            return await access_control(request, policy, handler)

        return guarded


class Router:
    """Options beyond the policy go to FastAPI. A stop's endpoint must be `async`."""

    def __init__(self, prefix: str = "") -> None:
        self.api = APIRouter(prefix=prefix, route_class=GuardedRoute)

    def get(
        self, path: str, roles: tuple[Role, ...] = ROLES, **options: Any
    ) -> Callable[[Endpoint], Endpoint]:
        return self.route("GET", path, "read", roles, **options)

    def post(
        self, path: str, route_class: RouteClass, roles: tuple[Role, ...], **options: Any
    ) -> Callable[[Endpoint], Endpoint]:
        return self.route("POST", path, route_class, roles, **options)

    def route(
        self,
        method: str,
        path: str,
        route_class: RouteClass,
        roles: tuple[Role, ...],
        *,
        honours_key: bool = True,
        secret_fields: tuple[str, ...] = (),
        **options: Any,
    ) -> Callable[[Endpoint], Endpoint]:
        honours_key = honours_key and method != "GET" and bool(roles)
        extra = Policy(route_class, roles, honours_key, secret_fields).to_openapi()
        extra["security"] = [{"bearer": []}] if roles else []
        if honours_key:
            extra["parameters"] = [_KEY]
        return self.api.api_route(
            path,
            methods=[method],
            openapi_extra=extra | options.pop("openapi_extra", {}),
            responses={"4XX": _PROBLEM, "5XX": _PROBLEM} | options.pop("responses", {}),
            **options,
        )


# These are async so that they need no thread from the pool that other requests can fill.
async def _station(request: Request) -> Station:
    station: Station = request.app.state.station
    return station


async def _caller(request: Request) -> Principal:
    principal: Principal = request.state.principal
    return principal


@dataclass(frozen=True)
class Window:
    limit: int
    offset: int


async def _window(
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    offset: Annotated[int, Query(ge=0, le=2**31 - 1)] = 0,
) -> Window:
    return Window(limit, offset)


TheStation = Annotated[Station, Depends(_station)]
Caller = Annotated[Principal, Depends(_caller)]
Paging = Annotated[Window, Depends(_window)]
