"""Many runs. The seed and a run's number decide all that happens in it."""

import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from random import Random

from drone_mcp.drill.arena import Arena
from drone_mcp.drill.course import Course, lay_out
from drone_mcp.drill.mishaps import MISHAPS
from drone_mcp.drill.rig_arena import RigArena
from drone_mcp.drill.run import DrillRun
from drone_mcp.drill.tally import Tally

OpenArena = Callable[[Course], AbstractContextManager[Arena]]
# The rig has no bridge and no markers to kill.
_ON_THE_RIG = tuple(m for m in MISHAPS if m not in ("bridge_killed", "markers_killed"))


def play(seed: int, number: int, live: OpenArena | None = None) -> Tally:
    """One run, on the rig or else in the arena that `live` opens. Runs take the faults in turn."""
    random = Random(f"{seed}/{number}")
    mishaps = (*MISHAPS, None) if live else (*_ON_THE_RIG, None, None)
    with tempfile.TemporaryDirectory(prefix="drone-mcp-drill-") as folder:
        course = lay_out(random, Path(folder))
        with live(course) if live else nullcontext(RigArena(course)) as arena:
            tally = DrillRun(number, random, course, arena).play(
                mishaps[(number - 1) % len(mishaps)]
            )
    if live:
        tally.counts["live_flights"] = tally.counts["flights"]
    return tally
