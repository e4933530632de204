"""What /metrics shows. It is public, so it holds counts and no names of people or plans."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._requests = self._counter("requests", "API requests.", "class", "status")
        self.events = self._counter("safety_events", "Events of the safety nodes.", "kind", "code")
        self.missions_ended = self._counter("missions_ended", "Missions that ended.", "outcome")
        self.stop_seconds = self._histogram("stop", "Until every safety node answered a stop.")
        self.preview_seconds = self._histogram("preview", "Time to preview a plan.")

    def count_request(self, route_class: str, status: int) -> None:
        self._requests.labels(route_class, status).inc()

    def gauge(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        Gauge(f"drone_mcp_{name}", meaning, registry=self.registry).set_function(read)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"drone_mcp_{name}", meaning, labels, registry=self.registry)

    def _histogram(self, name: str, meaning: str) -> Histogram:
        return Histogram(f"drone_mcp_{name}_seconds", meaning, registry=self.registry)
