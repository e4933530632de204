"""A token bucket for each credential."""

import time
from collections.abc import Callable

from drone_mcp.refusal import Refusal

BURST_S = 5.0
_MOST_BUCKETS = 10_000


class RateLimit:
    """Use it from one thread."""

    def __init__(self, per_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_s = per_s
        self._clock = clock
        self._full_at: dict[str, float] = {}

    def take(self, credential: str) -> None:
        now = self._clock()
        full_at = max(self._full_at.get(credential, now), now) + 1 / self._per_s
        if full_at - now > BURST_S:
            raise Refusal(
                "rate_limited",
                f"This token has made more than {self._per_s:g} requests a second.",
                "Wait a second and try again. Stops are never limited.",
            )
        if len(self._full_at) >= _MOST_BUCKETS:
            self._full_at = {name: at for name, at in self._full_at.items() if at > now}
        self._full_at[credential] = full_at
