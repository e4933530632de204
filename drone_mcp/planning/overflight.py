"""For how long a plan has a vehicle where a blind landing could do harm, and above what."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import shapely

from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.vectors import describe
from drone_mcp.motion.flight import Envelope, Flight
from drone_mcp.motion.reservation import Reservation
from drone_mcp.planning.passes import Passes
from drone_mcp.planning.preview import Place, Violation, listed
from drone_mcp.planning.underneath import closed_ground, ground_track
from drone_mcp.planning.violations import NO_OVERFLIGHT, at_start
from drone_mcp.planning.world import World

OVERFLIGHT_HEADING = "Overflight: "
_MAX_VIOLATIONS = 200


@dataclass(frozen=True)
class Overflight:
    seconds: float
    over: list[str]
    # Of the site's ban, by passing vehicles. Closed ground is refused with the fence.
    violations: list[Violation]

    @property
    def assumptions(self) -> list[str]:
        if not self.seconds:
            return []
        text = (
            f"{OVERFLIGHT_HEADING}for {self.seconds:g} s a vehicle is over, under or close to "
            f"{listed(self.over)}. An autopilot that loses its link there lands blind."
        )
        return [text]


def overflight_of(flights: Sequence[Flight], world: World) -> Overflight:
    search = Passes(flights, world.limits)
    obstacles = world.obstacles({flight.vehicle for flight in flights})
    grounds = closed_ground(world.fence)
    over = [grounds[index].name for _, index in search.over_ground(grounds)]
    outside = search.over_traffic(obstacles)
    inside = search.over_each_other()
    over += [_space_of(obstacles[index]) for _, index in outside]
    over += ["another vehicle of this plan"] * bool(inside)

    passes = [(t, own, _space_of(obstacles[index])) for (own, index), t in outside.items()]
    passes += [
        (time_s, own, flights[other].vehicle)
        for (own, other), time_s in inside.items()
        if (time_s, own) <= (inside.get((other, own), math.inf), other)
    ]
    banned = [] if world.limits.overflight else sorted(passes)[:_MAX_VIOLATIONS]
    violations = [_violation(flights[own], time_s, what) for time_s, own, what in banned]
    return Overflight(search.seconds, list(dict.fromkeys(over)), violations)


def overflies(flight: Flight, obstacles: Sequence[Reservation], limits: Limits) -> bool:
    return bool(obstacles and Passes([flight], limits).over_traffic(obstacles))


def envelope_overflight(envelope: Envelope, world: World) -> Overflight:
    """Its vehicle may be anywhere in it at any time, so it is all of its duration or none."""
    limits, vehicle = world.limits, envelope.vehicle
    outline, ceiling_m = envelope.volume.outline, envelope.volume.heights[1]
    # Where overflight is banned, the safety node closes the air above such ground.
    over = [
        ground.name
        for ground in (closed_ground(world.fence) if limits.overflight else ())
        if ground.top_m < ceiling_m and (ground.shape & outline).area > 1e-6
    ]
    violations = []
    for other in world.obstacles({vehicle}):
        line = shapely.shortest_line(outline, ground_track(other))
        near = line.length < limits.separation_m + other.radius_m - 1e-9
        if near and any(corner[2] > ceiling_m for corner in other.path):
            over.append(_space_of(other))
            where = (line.coords[0][0], line.coords[0][1], ceiling_m)
            detail = (
                f"The path of {other.vehicle} passes above the envelope at {describe(where)}. "
                f"{NO_OVERFLIGHT} Move the envelope aside, or wait until that vehicle has landed."
            )
            violations.append(at_start(vehicle, "overflight", detail, where))
    seconds = envelope.duration_s if over else 0.0
    return Overflight(seconds, list(dict.fromkeys(over)), [] if limits.overflight else violations)


def _space_of(obstacle: Reservation) -> str:
    return f"the space of {obstacle.vehicle}"


def _violation(flight: Flight, time_s: float, what: str) -> Violation:
    where = flight.trajectory.at(time_s).position
    return Violation(
        vehicle=flight.vehicle,
        code="overflight",
        detail=f"At {time_s:.1f} s, at {describe(where)}, {flight.vehicle} or its stopping path is "
        f"over, under or close to {what}. {NO_OVERFLIGHT} Go round it, fly slower, or pass when "
        "it has gone.",
        time_s=round(time_s, 2),
        position=Place.of(where),
    )
