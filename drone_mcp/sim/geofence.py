"""The fence as an autopilot stores and checks it: flat polygons and circles."""

from collections.abc import Callable, Sequence

from drone_mcp.sim.messages import FenceItem

RETURN_POINT, INCLUSION_VERTEX, EXCLUSION_VERTEX, INCLUSION_CIRCLE, EXCLUSION_CIRCLE = range(
    5000, 5005
)
GLOBAL_FRAMES = (0, 3, 5, 6)


class InvalidFenceError(ValueError):
    def __init__(self, index: int) -> None:
        super().__init__(f"fence item {index} is invalid")
        self.index = index


class Geofence:
    """Inside means inside every inclusion zone and outside every exclusion zone."""

    def __init__(self, items: Sequence[FenceItem], locate: Callable[[float, float], complex]):
        # MAVLink carries whole multiples of 1e-7 degrees, and MAVROS cuts the rest off.
        self.items = tuple(
            item._replace(lat=int(item.lat * 1e7) / 1e7, lon=int(item.lon * 1e7) / 1e7)
            for item in items
            if abs(item.lat) <= 90.0 and abs(item.lon) <= 180.0
        )
        if len(self.items) != len(items):
            raise InvalidFenceError(0)
        self._polygons: list[tuple[bool, list[complex]]] = []
        self._circles: list[tuple[bool, complex, float]] = []
        index = 0
        while index < len(self.items):
            index += self._read_zone(index, locate)

    def _read_zone(self, index: int, locate: Callable[[float, float], complex]) -> int:
        first = self.items[index]
        if (
            first.frame not in GLOBAL_FRAMES
            or not RETURN_POINT <= first.command <= EXCLUSION_CIRCLE
        ):
            raise InvalidFenceError(index)
        if first.command == RETURN_POINT:
            return 1
        if first.command in (INCLUSION_CIRCLE, EXCLUSION_CIRCLE):
            centre = locate(first.lat, first.lon)
            self._circles.append((first.command == INCLUSION_CIRCLE, centre, first.param1))
            return 1
        if not 3 <= first.param1 <= len(self.items) - index:
            raise InvalidFenceError(index)
        vertices = self.items[index : index + int(first.param1)]
        if any((each.command, each.param1) != (first.command, first.param1) for each in vertices):
            raise InvalidFenceError(index)
        outline = [locate(each.lat, each.lon) for each in vertices]
        self._polygons.append((first.command == INCLUSION_VERTEX, outline))
        return len(vertices)

    def allows(self, point: complex) -> bool:
        for keep_in, outline in self._polygons:
            if _encloses(outline, point) != keep_in:
                return False
        for keep_in, centre, radius_m in self._circles:
            if (abs(point - centre) < radius_m) != keep_in:
                return False
        return True

    def room_m(self, point: complex, heading: complex) -> float:
        """The distance to the first edge along a unit heading."""
        room = float("inf")
        for _, outline in self._polygons:
            before = (outline[-1] - point) / heading
            for vertex in outline:
                after = (vertex - point) / heading
                if (before.imag > 0.0) != (after.imag > 0.0):
                    ahead = _crossing(before, after)
                    room = min(room, ahead) if ahead >= 0.0 else room
                before = after
        for _, centre, radius_m in self._circles:
            offset = (centre - point) / heading
            if abs(offset.imag) < radius_m:
                half = (radius_m**2 - offset.imag**2) ** 0.5
                room = min([room, *(x for x in (offset.real - half, offset.real + half) if x >= 0)])
        return room


def _crossing(before: complex, after: complex) -> float:
    """Where a segment meets the real axis."""
    return before.real - before.imag * (after.real - before.real) / (after.imag - before.imag)


def _encloses(outline: list[complex], point: complex) -> bool:
    inside, north, before = False, point.imag, outline[-1]
    for after in outline:
        if (before.imag > north) != (after.imag > north):
            inside ^= _crossing(before - point, after - point) > 0.0
        before = after
    return inside
