"""Whether memory stays flat over half an hour of missions."""

from flying import fleet_of, memory_mb, mission_end, northwards
from report import Row

from support.probe import Probe, in_background, ros_node

COUNT = 25
# The first missions fill caches and trails, which have bounds.
SETTLED_S = 600


def rows(duration_s: float = 1800) -> list[Row]:
    """In simulated time, as fast as the machine allows."""
    flown_s, samples = 0.0, []
    with (
        fleet_of(COUNT, speedup=10) as stack,
        ros_node(stack.domain, "charger") as (node, spin_for),
        in_background(spin_for),
    ):
        probe = Probe(node, [])
        while flown_s < duration_s:
            mission_id = stack.fly(northwards(range(1, COUNT + 1), 150, 4, finish="return"))
            mission = mission_end(stack, mission_id)
            assert mission["status"] == "completed", mission["reason"]
            flown_s += mission["mission_time_s"]
            samples.append((flown_s, memory_mb(stack)))
            for number in range(1, COUNT + 1):
                probe.inject(f"drone{number}", "battery_level", value=1.0)
            stack.until_parked()
    settled_mb = next((mb for at_s, mb in samples if at_s >= SETTLED_S), samples[0][1])
    ratio = samples[-1][1] / settled_mb
    return [
        Row(
            f"memory of {COUNT} vehicles after each of {len(samples)} missions, "
            f"{flown_s / 60:.0f} minutes in all",
            ", ".join(f"{mb:.0f}" for _, mb in samples) + " MB",
            f"{settled_mb:.0f} MB after {SETTLED_S // 60} minutes",
            ratio,
            "flat, which is at most 1.02 times",
            ratio <= 1.02,
        )
    ]
