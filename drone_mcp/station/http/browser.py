"""What keeps other web sites from using an operator's browser: Host, Origin and CSRF checks."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from drone_mcp.airspace.station_settings import StationSettings, is_loopback
from drone_mcp.refusal import Refusal
from drone_mcp.station.http.problems import problem

_DEFAULT_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-store",
}


def cookie_name(port: int) -> str:
    """Cookies ignore ports, and one machine may run several stations."""
    return f"drone_mcp_{port}"


def csrf_token(session_secret: str) -> str:
    return hmac.new(session_secret.encode(errors="replace"), b"csrf", "sha256").hexdigest()


def require_csrf_token(request: Request, session_secret: str) -> None:
    given = request.headers.get("x-csrf-token", "")
    if not hmac.compare_digest(given.encode(), csrf_token(session_secret).encode()):
        raise Refusal(
            "csrf",
            "A write with a session cookie needs the X-CSRF-Token header.",
            "Reload the page, or send `csrf_token` from GET /api/me.",
        )


class SameSiteOnly:
    """Middleware. DNS rebinding needs a name, so any address is accepted as the Host."""

    def __init__(self, app: ASGIApp, settings: StationSettings, host: str) -> None:
        self._app = app
        self._is_open = settings.auth == "open"
        self._public = (settings.public_url or "").rstrip("/").lower()
        names = ("localhost", host, urlsplit(self._public).hostname, *settings.allowed_hosts)
        self._names = {name.lower() for name in names if name}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _DEFAULT_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._check(Headers(scope=scope)) if scope["type"] == "http" else None
        await (problem(refusal) if refusal else self._app)(scope, receive, send_with_headers)

    def _check(self, headers: Headers) -> Refusal | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        if not self._answers_to(host):
            return Refusal(
                "foreign_host",
                "The station does not answer to this Host.",
                "Add the name to station.allowed_hosts in the site file.",
            )
        if origin and origin not in (f"http://{host}", f"https://{host}", self._public):
            return Refusal(
                "foreign_origin",
                "The request comes from a page of another site.",
                "Use the station's own page. Behind a proxy, set station.public_url.",
            )
        return None

    def _answers_to(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if self._is_open:
                return is_loopback(name)
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False
