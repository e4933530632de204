"""Results are written to disk before they are sent, so that an outage and a restart lose none."""

import logging
from pathlib import Path

from pydantic import ValidationError

from drone_mcp.agent.link import FLEET, StationLink
from drone_mcp.api.queue_bodies import Result
from drone_mcp.refusal import Refusal

log = logging.getLogger(__name__)


class Results:
    def __init__(self, workspace: Path, link: StationLink) -> None:
        self._folder = workspace / "results"
        self._link = link

    def keep(self, task_id: str, result: Result) -> None:
        path = self._path(task_id, result)
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            path.with_suffix(".part").write_text(result.model_dump_json(), encoding="utf-8")
            path.with_suffix(".part").replace(path)
        except OSError as error:
            log.warning("The result of %s is kept only in memory: %s", task_id, error)

    async def deliver(self, task_id: str, result: Result) -> bool:
        """Whether the station took it. One that it refuses stays on disk for a person."""
        path = self._path(task_id, result)
        try:
            await self._link.post(f"{FLEET}/work-queue/{task_id}/result", result)
        except Refusal as refusal:
            if refusal.code == "unauthenticated":
                raise
            log.warning("The result of %s was refused: %s", task_id, refusal)
            if path.exists():
                path.replace(path.with_suffix(".refused"))
            return False
        if path.exists():
            path.unlink(missing_ok=True)
        return True

    async def deliver_left_over(self) -> None:
        for path in sorted(self._folder.glob("*.json")):
            try:
                result = Result.model_validate_json(path.read_bytes())
            except (OSError, ValidationError):
                log.warning("%s cannot be read as a result, and is left where it is.", path)
            else:
                await self.deliver(path.name.partition(".")[0], result)

    def _path(self, task_id: str, result: Result) -> Path:
        return self._folder / f"{task_id}.{result.attempt_id}.json"
