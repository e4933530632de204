"""Many runs. The seed and a run's number decide all that happens in it."""

import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from random import Random

from drone_mcp.drill.arena import Arena
from drone_mcp.drill.course import Course, lay_out, with_hills
from drone_mcp.drill.mishaps import MISHAPS
from drone_mcp.drill.rig_arena import RigArena
from drone_mcp.drill.run import DrillRun
from drone_mcp.drill.tally import Tally

OpenArena = Callable[[Course], AbstractContextManager[Arena]]
# The rig has no bridge and no markers to kill.
_ON_THE_RIG = tuple(m for m in MISHAPS if m not in ("bridge_killed", "markers_killed"))
_COMMON = ("link_lost", "link_gap", "link_gap", "safety_killed")
# Simulated time is dear over DDS, and where each vehicle keeps its own picture of the others.
_MOST_LIVE, _MOST_BY_RADIO = 4, 6
# Runs 3, 7, 11 and so on have hills.
_HILLY_EVERY = 4
# Of the runs with a declared wind, with gaps in the radio, with pauses, and with long bends.
_SHARES = (1 / 4, 1 / 3, 1 / 3, 2 / 5)
MOST_DECLARED_MPS = 8.0


def play(
    seed: int,
    number: int,
    live: OpenArena | None = None,
    overflight: bool | None = None,
    hills: bool | None = None,
    wind: bool | None = None,
    gaps: bool | None = None,
    pauses: bool | None = None,
    curves: bool | None = None,
) -> Tally:
    """One run, on the rig or else in the arena that `live` opens.

    Runs take their first fault in turn, and up to two more by chance.
    """
    random = Random(f"{seed}/{number}")
    kinds = MISHAPS if live else _ON_THE_RIG
    first = (*kinds, None, None)[(number - 1) % (len(kinds) + 2)]
    more = random.choices((*kinds, *_COMMON), k=random.choice((0, 1, 1, 2, 2)))
    # These have draws of their own, so that a run without them is the same whatever they become.
    extras = Random(f"{seed}/{number}/extras")
    wind, gaps, pauses, curves = (
        drawn if asked is None else asked
        for asked, share in zip((wind, gaps, pauses, curves), _SHARES, strict=True)
        for drawn in [extras.random() < share]
    )
    wind_mps = round(min(extras.uniform(2, 9), MOST_DECLARED_MPS), 1) * wind
    with tempfile.TemporaryDirectory(prefix="drone-mcp-drill-") as folder:
        most = _MOST_LIVE if live else _MOST_BY_RADIO if gaps else 12
        course = lay_out(random, Path(folder), most, overflight, wind_mps)
        course = replace(course, gaps=gaps, pauses=pauses, curves=curves)
        if hills or (hills is None and (number + 1) % _HILLY_EVERY == 0):
            course = with_hills(course, Random(f"{seed}/{number}/hills"))
        with live(course) if live else nullcontext(RigArena(course)) as arena:
            tally = DrillRun(number, random, course, arena, extras).play(first, *more)
    if live:
        tally.counts["live_flights"] = tally.counts["flights"]
    return tally
