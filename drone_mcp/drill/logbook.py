"""A campaign's file: one line for each run, so that it can be resumed, and its parts joined."""

import json
from collections import Counter
from pathlib import Path

from drone_mcp.drill.tally import Incident, Tally
from drone_mcp.refusal import Refusal

_BEGINNING = b'{"run": '


class Logbook:
    """`campaign` is the seed and the options, which every run in the file has to share."""

    def __init__(self, file: Path, campaign: dict[str, object]) -> None:
        self._file, self._campaign = file, campaign
        self.runs: dict[int, Tally] = {}
        try:
            with file.open("a+b") as opened:
                opened.seek(0)
                *lines, rest = opened.read().split(b"\n")
                self.runs.update(self._read(n, line) for n, line in enumerate(lines, 1) if line)
                if rest and not _BEGINNING.startswith(rest[: len(_BEGINNING)]):
                    raise self._foreign(len(lines) + 1)
                # A process that was killed may have left half a line.
                opened.truncate(opened.tell() - len(rest))
        except OSError as error:
            raise Refusal("invalid_option", f"--log: {error}.", "Name another file.") from error

    def write(self, number: int, tally: Tally) -> None:
        line = json.dumps({"run": number, "campaign": self._campaign, "tally": vars(tally)})
        with self._file.open("a") as opened:
            opened.write(line + "\n")

    def _read(self, line_number: int, line: bytes) -> tuple[int, Tally]:
        try:
            entry = json.loads(line)
            number, campaign, tally = int(entry["run"]), entry["campaign"], Tally(**entry["tally"])
            tally.counts, tally.faults = Counter(tally.counts), Counter(tally.faults)
            tally.findings = [Incident(*finding) for finding in tally.findings]
        except (ValueError, KeyError, TypeError) as error:
            raise self._foreign(line_number) from error
        if campaign != self._campaign:
            raise Refusal(
                "invalid_option",
                f"Run {number} in {self._file} is of another campaign: {json.dumps(campaign)}.",
                "Give that seed and those options, or name another file.",
            )
        return number, tally

    def _foreign(self, line_number: int) -> Refusal:
        detail = f"Line {line_number} of {self._file} is not a run of the drill."
        return Refusal("invalid_option", detail, "Name another file for --log.")
