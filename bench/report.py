"""A benchmark's result, and how it is shown."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    name: str
    figure: str
    baseline: str = ""
    ratio: float | None = None
    target: str = ""
    met: bool | None = None  # None for a figure with no target

    def __str__(self) -> str:
        verdict = {True: "met", False: "MISSED", None: ""}[self.met]
        lines = {
            "measured": self.figure,
            "baseline": self.baseline,
            "ratio": "" if self.ratio is None else f"{self.ratio:.2f}",
            "target": self.target and f"{self.target}: {verdict}",
        }
        return "\n".join([self.name, *(f"  {k:<9}{text}" for k, text in lines.items() if text)])


def percentile(rank: float) -> Callable[[Sequence[float]], float]:
    return lambda values: sorted(values)[math.ceil(rank / 100 * len(values)) - 1]


def ratio_row(name: str, taken_s: float, baseline_s: float, baseline: str, limit: float) -> Row:
    ratio = taken_s / baseline_s
    figure, against = f"{1e3 * taken_s:.3f} ms", f"{1e3 * baseline_s:.3f} ms for {baseline}"
    return Row(name, figure, against, ratio, f"at most {limit:g} times", ratio <= limit)
