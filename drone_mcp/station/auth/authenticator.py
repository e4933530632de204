"""From a secret to a principal, for the station and for the bridge."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast, get_args

from drone_mcp.airspace.station_settings import StationSettings
from drone_mcp.api.principal import ANYONE, Principal, Role
from drone_mcp.api.state_folder import LocalRole
from drone_mcp.station.auth.tokens import Tokens
from drone_mcp.station.db.store import DatabaseUnavailable, Store
from drone_mcp.station.db.tables import CredentialRow
from drone_mcp.station.secret import TOKEN_PREFIX, sha256

if TYPE_CHECKING:
    from drone_mcp.station.auth.oidc import Issuer

_REFRESH_S = 1.0


class Authenticator:
    """Keeps every live credential in memory, so that a stop needs no database."""

    def __init__(self, store: Store, settings: StationSettings) -> None:
        self._store = store
        self._is_open = settings.auth == "open"
        self.tokens = Tokens(store)
        self.tokens.on_issued, self.tokens.on_revoked = self._remember, self._forget
        self._stored: dict[str, Principal] = {}
        self._changes = 0
        self._changing = threading.Lock()
        self._local = {
            sha256(token): Principal(f"local:{role}", role, f"local:{role}")
            for role in get_args(LocalRole)
            if (token := store.folder.local_token(role))
        }
        self._issuer: Issuer | None = None
        if settings.authority:
            from drone_mcp.station.auth import oidc

            self._issuer = oidc.Issuer(settings)
        self._closed = threading.Event()
        self._reload()
        threading.Thread(target=self._keep_fresh, name="credentials", daemon=True).start()

    @classmethod
    def standalone(cls, state_dir: Path | None, settings: StationSettings) -> Self:
        """For a process beside the station, which may be down or not started yet."""
        store = Store(state_dir, settings)
        with suppress(DatabaseUnavailable):
            store.prepare()
        return cls(store, settings)

    def known(self, secret: str) -> Principal | None:
        """Never waits. It may be a second behind what another process created or revoked."""
        if not secret.startswith(TOKEN_PREFIX):
            principal = self._issuer.known(secret) if self._issuer and secret else None
            return principal or (ANYONE if self._is_open else None)
        digest = sha256(secret)
        principal = self._local.get(digest) or self._stored.get(digest)
        if principal and principal.expires_at is not None:
            return principal if principal.expires_at > self._store.clock() else None
        return principal

    def verify(self, secret: str) -> Principal | None:
        """Asks the database or the issuer, and falls back on memory when they are down."""
        if not secret.startswith(TOKEN_PREFIX):
            return (self._issuer.verify(secret) if self._issuer and secret else None) or self.known(
                secret
            )
        if local := self._local.get(sha256(secret)):
            return local
        try:
            row = self.tokens.find(secret)
        except DatabaseUnavailable:
            if principal := self.known(secret):
                return principal
            raise
        if row is None or row.kind == "link":
            self._stored.pop(sha256(secret), None)
            return None
        if row.sha256 not in self._stored:
            self._remember(row)
        return _principal(row)

    def close(self) -> None:
        self._closed.set()

    def _remember(self, row: CredentialRow) -> None:
        with self._changing:
            self._changes += 1
            if row.kind != "link":
                self._stored[row.sha256] = _principal(row)

    def _forget(self, row: CredentialRow) -> None:
        with self._changing:
            self._changes += 1
            self._stored.pop(row.sha256, None)

    def _reload(self) -> None:
        changes = self._changes
        with suppress(DatabaseUnavailable):
            rows = self.tokens.live(CredentialRow.kind != "link")
            with self._changing:
                if changes == self._changes:  # or else what was read is out of date already
                    self._stored = {row.sha256: _principal(row) for row in rows}

    def _keep_fresh(self) -> None:
        while True:
            if self._issuer:
                self._issuer.refresh()
            if self._closed.wait(_REFRESH_S):
                return
            self._reload()


def _principal(row: CredentialRow) -> Principal:
    return Principal(row.name, cast(Role, row.role), row.id, row.owner, row.expires_at)
