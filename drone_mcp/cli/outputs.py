"""The files that `check` and `plan` write."""

import json
from collections.abc import Iterable
from pathlib import Path

from drone_mcp.refusal import Refusal


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            detail = f"{path} is given twice, and would be overwritten."
            raise Refusal("cannot_export", detail, "Give the output another name.")
        taken.add(path.resolve())


def save(path: Path, data: bytes) -> None:
    try:
        path.write_bytes(data)
    except OSError as error:
        detail = f"{path}: {error.strerror}."
        raise Refusal("cannot_export", detail, "Give another path.") from error


def save_mission(path: Path, body: object) -> None:
    save(path, json.dumps(body, indent=1).encode())
