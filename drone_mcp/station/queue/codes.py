"""Keeps approval codes out of what people say to a model."""

import re

import sqlalchemy as sa
from sqlalchemy.orm import Session

from drone_mcp.refusal import Refusal
from drone_mcp.station.db.tables import PlanRow
from drone_mcp.station.secret import new_approval_code, sha256

_LENGTH = len(new_approval_code())
_CANDIDATE = re.compile(rf"(?=([\w-]{{{_LENGTH}}}))", re.ASCII)


def refuse_codes(session: Session, text: str) -> None:
    """Compares hashes, so text that merely looks like a code passes unchanged."""
    if candidates := _CANDIDATE.findall(text):
        codes = set(session.scalars(sa.select(PlanRow.code_sha256).filter_by(status="approved")))
        if any(sha256(candidate) in codes for candidate in candidates):
            raise Refusal(
                "approval_code_in_text",
                "The text holds an approval code, and codes never pass through the queue.",
                "Press Dispatch now on the plan instead.",
            )
