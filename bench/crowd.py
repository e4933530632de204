"""How many vehicles one mission can have on this machine, in real time."""

from collections.abc import Iterator

from flying import fleet_of, memory_mb, one_mission
from report import Row


def rows(counts: tuple[int, ...] = (50, 60, 70, 80)) -> Iterator[Row]:
    for count in counts:
        with fleet_of(count) as stack:
            row, used_mb = one_mission(stack, count), memory_mb(stack)
        yield Row(row.name, f"{row.figure}; {used_mb:.0f} MB", target=row.target, met=row.met)
        if not row.met:
            return
