"""Counts an attempt's calls to its model, and what they cost."""

from collections.abc import Callable
from dataclasses import dataclass

from drone_mcp.agent.config import Price, ProviderConfig
from drone_mcp.api.queue_bodies import CallCost


@dataclass
class Usage:
    """One call, as its provider reported it. Input includes what was cached."""

    model: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None

    def priced(self, price: Price | None) -> float | None:
        if self.cost_usd is not None or price is None:
            return self.cost_usd
        if price.input == price.output == 0:
            return 0.0
        if self.input_tokens is None or self.output_tokens is None:
            return None
        read, written = self.cache_read_tokens or 0, self.cache_write_tokens or 0
        return (
            max(self.input_tokens - read - written, 0) * price.input
            + read * (price.input if price.cache_read is None else price.cache_read)
            + written * (price.input if price.cache_write is None else price.cache_write)
            + self.output_tokens * price.output
        ) / 1e6


class Meter:
    def __init__(self, provider: ProviderConfig, report: Callable[[CallCost], None]) -> None:
        self.calls: list[CallCost] = []
        self._provider = provider
        self._report = report

    @property
    def spent_usd(self) -> float:
        return sum(call.cost_usd or 0 for call in self.calls)

    @property
    def unpriced(self) -> list[CallCost]:
        return [call for call in self.calls if call.cost_usd is None]

    def record(self, usage: Usage) -> None:
        call = CallCost(
            number=len(self.calls) + 1,
            provider=self._provider.name,
            model=usage.model,
            input_tokens=usage.input_tokens,
            cached_tokens=usage.cache_read_tokens,
            output_tokens=usage.output_tokens,
            cost_usd=usage.priced(self._provider.prices.get(usage.model)),
        )
        self.calls.append(call)
        self._report(call)

    def settle(self, total_usd: float) -> None:
        """Shares the total that a program reports among the calls without a price, by tokens."""
        unpriced, rest_usd = self.unpriced, total_usd - self.spent_usd
        tokens = [(call.input_tokens or 0) + (call.output_tokens or 0) for call in unpriced]
        for call, count in zip(unpriced, tokens, strict=True):
            if rest_usd > 0 and count:
                call.cost_usd = rest_usd * count / sum(tokens)
                self._report(call)
