"""One zone of a fence: an outline with a floor and a ceiling."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from shapely import Polygon

Kind = Literal["keep_in", "keep_out"]
_CIRCLE_ERROR_M = 0.02


@dataclass(frozen=True)
class Zone:
    name: str
    kind: Kind
    outline: Polygon  # site frame, holes allowed
    floor_m: float | None = None
    ceiling_m: float | None = None
    union: str = ""  # keep-in zones that share this name add up; all others intersect
    circle: tuple[float, float, float] | None = None  # east, north, radius of a round outline

    @property
    def area_m2(self) -> float:
        return math.pi * self.circle[2] ** 2 if self.circle else self.outline.area

    @property
    def heights(self) -> tuple[float, float]:
        """The ground is no fence, so a floor at or below it counts as none."""
        floor_m = self.floor_m if self.floor_m is not None and self.floor_m > 0 else -math.inf
        return floor_m, math.inf if self.ceiling_m is None else self.ceiling_m

    @property
    def rings(self) -> list[list[list[float]]]:
        """The outline, then the holes, as open rings of [east, north]."""
        rings = (self.outline.exterior, *self.outline.interiors)
        return [np.asarray(ring.coords)[:-1].tolist() for ring in rings]

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "kind": self.kind,
            "rings": self.rings,
            "floor_m": self.floor_m,
            "ceiling_m": self.ceiling_m,
            "union": self.union,
            "circle": list(self.circle) if self.circle else None,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        outline, *holes = data["rings"]
        circle = data["circle"]
        return cls(
            data["name"],
            data["kind"],
            Polygon(outline, holes),
            data["floor_m"],
            data["ceiling_m"],
            data["union"],
            (circle[0], circle[1], circle[2]) if circle else None,
        )


def circle_outline(east_m: float, north_m: float, radius_m: float, kind: Kind) -> Polygon:
    """A polygon within 2 cm of the circle, which errs on the forbidden side's favour."""
    half_step = math.acos(radius_m / (radius_m + _CIRCLE_ERROR_M))
    count = max(32, math.ceil(math.pi / half_step))
    reach_m = radius_m / math.cos(math.pi / count) if kind == "keep_out" else radius_m
    angles = np.linspace(0, math.tau, count, endpoint=False)
    return Polygon(np.c_[east_m + reach_m * np.cos(angles), north_m + reach_m * np.sin(angles)])
