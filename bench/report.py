"""A benchmark's result, and how it is shown."""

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
