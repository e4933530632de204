"""`drone-mcp drill`: a campaign of misbehaviour and faults against the safety nodes."""

import json
import math
import os
import random
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from drone_mcp.refusal import Refusal

if TYPE_CHECKING:
    from drone_mcp.drill.arena import Arena
    from drone_mcp.drill.course import Course
    from drone_mcp.drill.tally import Tally

_LIVE_SHARE = 0.03
_FINDINGS_SHOWN = 20


def drill(
    runs: Annotated[int, typer.Option(min=1, help="How many. Each flies 2 to 12 vehicles.")] = 20,
    seed: Annotated[int, typer.Option(help="Decides sites, weather, commands and faults.")] = 0,
    live: Annotated[
        int | None,
        typer.Option(min=0, help="How many of the runs use the real nodes. Default: 3 in 100."),
    ] = None,
    first: Annotated[
        int, typer.Option(min=1, help="The first run's number, to repeat a run by itself.")
    ] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    overflight: Annotated[
        bool | None, typer.Option(help="limits.overflight of every site. Default: on in 4 of 5.")
    ] = None,
    hills: Annotated[
        bool | None, typer.Option(help="Uneven ground at every site. Default: at 1 in 4.")
    ] = None,
    jobs: Annotated[
        int, typer.Option(min=1, max=256, help="Processes for the runs that are not live.")
    ] = 1,
    wind: Annotated[
        bool | None, typer.Option(help="A declared wind of 2 to 8 m/s. Default: in 1 run in 4.")
    ] = None,
    gaps: Annotated[
        bool | None, typer.Option(help="Gaps in the radio to the station. Default: in 1 in 3.")
    ] = None,
    pauses: Annotated[
        bool | None, typer.Option(help="Missions are paused and resumed. Default: in 1 in 3.")
    ] = None,
    curves: Annotated[
        bool | None, typer.Option(help="Most routes are one long bend. Default: in 2 in 5.")
    ] = None,
    log: Annotated[
        Path | None,
        typer.Option(help="Keep each run in this file, skip those that it has, and report on all."),
    ] = None,
) -> None:
    """Fly simulated vehicles under a misbehaving agent and faults. Exits 1 if any was unsafe."""
    from rich.console import Console
    from rich.progress import track

    from drone_mcp.drill.campaign import play
    from drone_mcp.drill.logbook import Logbook
    from drone_mcp.drill.tally import Tally
    from drone_mcp.resources import require_ros

    live = round(runs * _LIVE_SHARE) if live is None else live
    if live > runs:
        raise Refusal("invalid_option", f"--live is {live}, of {runs} runs.", "Give no more.")
    if live:
        require_ros()
    mix: dict[str, Any] = {"overflight": overflight, "hills": hills, "wind": wind}
    mix |= {"gaps": gaps, "pauses": pauses, "curves": curves}
    logbook = Logbook(log, {"seed": seed, **mix}) if log else None
    flown = logbook.runs if logbook else {}
    numbers = [number for number in range(first, first + runs) if number not in flown]
    on_the_rig = [number for number in numbers if number >= first + live]
    run: Callable[..., Tally] = partial(play, seed)
    run, console = partial(run, **mix), Console(stderr=True)

    def tallies() -> Iterator[Tally]:
        # The live runs have the machine to themselves.
        yield from (run(number, live=real_nodes) for number in numbers if number < first + live)
        with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
            yield from (pool.map if jobs > 1 else map)(run, on_the_rig)

    shown = track(
        tallies(), "Flying", len(numbers), console=console, disable=not console.is_terminal
    )
    for tally, number in zip(shown, numbers, strict=True):
        flown[number] = tally
        if logbook:
            logbook.write(number, tally)
    total = Tally()
    for number in sorted(flown):
        total.add(flown[number])
    sys.stdout.write(json.dumps(_figures(total)) + "\n" if as_json else _report(total, seed))
    raise typer.Exit(0 if total.passed else 1)


@contextmanager
def real_nodes(course: "Course") -> Iterator["Arena"]:
    """A stack that shares no domain, port or database with any other."""
    from drone_mcp.cli.ports import free_port_pair
    from drone_mcp.cli.processes import SPARE_DOMAINS, Processes, own_domain
    from drone_mcp.drill.ros_arena import ros_arena

    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    for name in ("ROS_STATIC_PEERS", "DRONE_MCP_DATABASE_URL"):
        os.environ.pop(name, None)
    # Never the user's own domain, where a real vehicle may answer to the same name.
    others = [domain for domain in SPARE_DOMAINS if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
    log_file = course.file.with_name("nodes.log")
    with own_domain(random.sample(others, len(others))) as domain, log_file.open("w") as log:
        try:
            with ros_arena(
                course, lambda spec: Processes([spec], domain, log), domain, free_port_pair()
            ) as arena:
                yield arena
        except Refusal as refusal:
            said = f"The nodes' last words:\n{log_file.read_text()[-3000:]}"
            raise Refusal(refusal.code, refusal.detail, said) from refusal


def _figures(total: "Tally") -> dict[str, Any]:
    from drone_mcp.drill.tally import BLIND_LANDINGS, INGREDIENTS

    false_stops, clean = total.count("false_alarm"), total.counts["flights_without_a_fault"]
    counts, clearance_m = total.counts, total.least_clearance_m
    travelled = math.isfinite(clearance_m)
    over_hills = (
        {"least_ground_clearance_m": math.floor(100 * clearance_m) / 100} if travelled else {}
    )
    return {
        "passed": total.passed,
        "runs": counts["runs"],
        "flights": counts["flights"],
        "flights_through_real_nodes": counts["live_flights"],
        "hours_aloft": round(counts["milliseconds_aloft"] / 3.6e6, 2),
        "fence_breaches": total.count("fence_breach"),
        "collisions": total.count("too_close"),
        "hard_touchdowns": total.count("hard_touchdown"),
        "ground_strikes": total.count("ground_strike"),
        "ground_clearances_lost": total.count("clearance_lost"),
        "batteries_empty_in_the_air": total.count("empty_battery"),
        "waits_above_another_vehicle": total.count("waits_overhead"),
        "stops_undone": total.count("stop_undone"),
        "runs_with_a_previewed_blind_landing": counts["runs_apart"],
        **{name: counts[name] for name in (*BLIND_LANDINGS, *INGREDIENTS)},
        "unapproved_movements": total.count("unapproved_movement"),
        "least_separation_m": math.floor(100 * total.least_separation_m) / 100,
        "least_fence_distance_m": math.floor(100 * total.least_fence_room_m) / 100,
        **over_hills,
        "flights_that_never_landed": total.count("never_landed"),
        "commands": counts["commands"],
        "legal_commands": counts["legal_commands"],
        "legal_commands_wrongly_refused": total.count("wrongly_refused"),
        "forbidden_commands": counts["forbidden_commands"],
        "forbidden_commands_accepted": total.count("wrongly_accepted"),
        "monitor_stops_without_a_fault": false_stops,
        **({"false_stops_in_200_flights": round(200 * false_stops / clean, 2)} if clean else {}),
        "faults": dict(sorted(total.faults.items())),
        "findings": [str(f) for f in sorted(total.findings, key=lambda f: not f.unsafe)],
    }


def _report(total: "Tally", seed: int) -> str:
    figures = _figures(total)
    passed, faults, findings = (figures.pop(key) for key in ("passed", "faults", "findings"))
    lines = findings[:_FINDINGS_SHOWN]
    if len(findings) > _FINDINGS_SHOWN:
        lines.append(f"... and {len(findings) - _FINDINGS_SHOWN} more, which --json lists.")
    for key, value in figures.items():
        label, unit = (key.removesuffix("_m"), " m") if key.endswith("_m") else (key, "")
        lines.append(f"{label.replace('_', ' ') + ':':<38}{value:>9,}{unit}")
    injected = ", ".join(f"{name.replace('_', ' ')} {count}" for name, count in faults.items())
    verdict = "PASSED" if passed else f"FAILED. Repeat a run with --seed {seed} --runs 1 --first N."
    lines.append(f"faults: {injected or 'none'}")
    if total.stops_too_often:
        lines.append("The monitor stopped 1 in 200 flights without a fault, or more.")
    return "\n".join([*lines, verdict, ""])
