"""Making, recognising and hiding the station's secrets and ids."""

import hashlib
import re
import secrets

TOKEN_PREFIX = "dm_"
ID_PATTERN = re.compile(r"[a-z]+-[0-9a-f]{12}")
_TOKEN = r"dm_[0-9a-f]{48,}|eyJ[\w-]+\.[\w-]+\.[\w-]*"
# 32 characters of base64url. All but one code in ten million mix both cases; hex digests do not.
_CODE = r"(?<![\w-])(?=[\w-]{0,31}[a-z])(?=[\w-]{0,31}[A-Z])[\w-]{32}(?![\w-])"
_SECRET = re.compile(f"{_TOKEN}|{_CODE}", re.ASCII)


def new_id(kind: str) -> str:
    return f"{kind}-{secrets.token_hex(6)}"


def new_token() -> str:
    return TOKEN_PREFIX + secrets.token_hex(32)


def new_approval_code() -> str:
    return secrets.token_urlsafe(24)


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def redact(text: str) -> str:
    """The text without anything shaped like an approval code or a token."""
    return _SECRET.sub("[redacted]", text)


def storable(text: str) -> str:
    """JSON can carry NUL and lone surrogates; PostgreSQL and UTF-8 cannot."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")
