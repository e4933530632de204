"""Lets only callers with a token reach the MCP server, and tells the others where to get one."""

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from drone_mcp.refusal import Refusal
from drone_mcp.station.auth.authenticator import Authenticator
from drone_mcp.station.http.problems import HttpRefusal, problem
from drone_mcp.tools.callers import identify

MCP_PATH = "/mcp"
_METADATA_PATH = "/.well-known/oauth-protected-resource"  # RFC 9728


class HttpGate:
    def __init__(self, app: ASGIApp, authenticator: Authenticator, authority: str | None) -> None:
        self._app = app
        self._authenticator = authenticator
        self._authority = authority

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        own_answer = await self._answer(Request(scope)) if scope["type"] == "http" else None
        await (own_answer or self._app)(scope, receive, send)

    async def _answer(self, request: Request) -> Response | None:
        path = request.scope["path"]
        base_url = str(request.base_url).rstrip("/")
        if path == "/healthz":
            return JSONResponse({"status": "ok"})
        if self._authority and path in (_METADATA_PATH, _METADATA_PATH + MCP_PATH):
            issuers = [self._authority]
            return JSONResponse({"resource": base_url + MCP_PATH, "authorization_servers": issuers})
        if path.rstrip("/") != MCP_PATH:
            return problem(Refusal("not_found", "Nothing is served here.", "MCP is at /mcp."))
        try:
            await identify(self._authenticator, bearer_token(request.headers))
        except Refusal as refusal:
            response = problem(refusal)
            if self._authority and response.status_code == 401:
                metadata_url = base_url + _METADATA_PATH + MCP_PATH
                response.headers["WWW-Authenticate"] = f'Bearer resource_metadata="{metadata_url}"'
            return response
        if request.method != "POST":
            detail = "This server keeps no session and no stream."
            response = problem(HttpRefusal(405, "method_not_allowed", detail, "Use POST."))
            response.headers["Allow"] = "POST"
            return response
        request.scope["path"] = MCP_PATH
        return None


def bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
