"""How many vehicles one mission can have on this machine, in real time."""

from collections.abc import Iterator

from flying import fleet_of, memory_mb, one_mission
from report import Row

TARGET = 100


def rows(counts: tuple[int, ...] = (60, 80, TARGET)) -> Iterator[Row]:
    """Up to the first that fails, since a start of 100 alone takes two minutes."""
    most = 0
    for count in counts:
        with fleet_of(count) as stack:
            row, used_mb = one_mission(stack, count), memory_mb(stack)
        yield Row(row.name, f"{row.figure}; {used_mb:.0f} MB", target=row.target, met=row.met)
        if not row.met:
            break
        most = count
    figure = str(most) if most else f"fewer than {counts[0]}"
    yield Row("the most vehicles on time", figure, target=str(TARGET), met=most >= TARGET)
