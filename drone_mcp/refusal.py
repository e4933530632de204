"""The one way in which anything here says no."""

from typing import Any


class Refusal(Exception):
    """A stable code, what is wrong (with the numbers), and what to do next."""

    def __init__(self, code: str, detail: str, remedy: str = "") -> None:
        super().__init__(f"{detail} {remedy}".strip())
        self.code = code
        self.detail = detail
        self.remedy = remedy

    def __reduce__(self) -> tuple[Any, ...]:
        # Refusals cross process pools, and the default pickling loses the arguments.
        return type(self), (self.code, self.detail, self.remedy)
