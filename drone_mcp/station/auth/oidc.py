"""JWTs of an OpenID Connect issuer."""

import logging
import math
import threading
import time
from typing import Any
from urllib.parse import urlsplit

import httpx
import jwt

from drone_mcp.airspace.station_settings import StationSettings, is_loopback, is_private_channel
from drone_mcp.api.principal import ROLES, Principal

# Only signatures by a private key: with a shared one, the published key would sign as well.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_KEYS_LIFETIME_S = 300.0
# So that made-up key ids cannot turn the station on the issuer.
_LEAST_FETCH_INTERVAL_S = 5.0
_log = logging.getLogger(__name__)


class Issuer:
    def __init__(self, settings: StationSettings) -> None:
        self._settings = settings
        self._authority = (settings.authority or "").rstrip("/")
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched_at = self._tried_at = -math.inf
        self._fetching = threading.Lock()

    def known(self, token: str) -> Principal | None:
        """Checks the token against the keys at hand, with no network."""
        try:
            key = self._keys[jwt.get_unverified_header(token).get("kid")]
            claims = jwt.decode(
                token,
                key.key,
                algorithms=[*_ALGORITHMS, "EdDSA"],
                audience=self._settings.audience,
                issuer=[self._authority, f"{self._authority}/"],
                # An issuer's clock that runs a little ahead must not lock people out.
                options={"require": ["exp", "sub"], "verify_iat": False},
            )
        except (jwt.PyJWTError, KeyError, TypeError, ValueError):
            return None
        granted = self._roles(claims)
        role = next((role for role in reversed(ROLES) if role in granted), None)
        name = f"oidc:{claims['sub']}"
        return role and Principal(name, role, name, expires_at=float(claims["exp"]))

    def verify(self, token: str) -> Principal | None:
        if principal := self.known(token):
            return principal
        self._fetch()
        return self.known(token)

    def refresh(self) -> None:
        """Call it often. The old keys stay in use while the issuer cannot be reached."""
        if time.monotonic() - self._fetched_at > _KEYS_LIFETIME_S:
            self._fetch()

    def _fetch(self) -> None:
        with self._fetching:
            if time.monotonic() - self._tried_at < _LEAST_FETCH_INTERVAL_S:
                return
            try:
                keys_url = _get(f"{self._authority}/.well-known/openid-configuration")["jwks_uri"]
                if not is_private_channel(keys_url):
                    raise ValueError("its jwks_uri is not https")
                keys = jwt.PyJWKSet.from_dict(_get(keys_url)).keys
                self._keys = {key.key_id: key for key in keys if key.public_key_use != "enc"}
                self._fetched_at = time.monotonic()
            except (httpx.HTTPError, jwt.PyJWTError, KeyError, TypeError, ValueError) as error:
                _log.warning("The keys of %s cannot be read: %s", self._authority, error)
            self._tried_at = time.monotonic()

    def _roles(self, claims: dict[str, Any]) -> list[Any]:
        path = self._settings.roles_claim
        found: Any = claims
        for step in [path] if path in claims else path.split("."):
            found = found.get(step) if isinstance(found, dict) else None
        return found.split() if isinstance(found, str) else found if isinstance(found, list) else []


def _get(url: str) -> Any:
    through_proxy = not is_loopback(urlsplit(url).hostname or "")
    return httpx.get(url, timeout=3, trust_env=through_proxy).raise_for_status().json()
