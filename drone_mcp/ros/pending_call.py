"""A service client for code that ticks and must never wait."""

from typing import Any

from rclpy.node import Node


class PendingCall:
    """One call at a time. A service that is absent or stays silent counts as a failed call."""

    def __init__(self, node: Node, kind: Any, name: str, timeout_s: float) -> None:
        self._client = node.create_client(kind, name)
        self._kind, self._timeout_s = kind, timeout_s
        self._future: Any = None
        self._deadline_s = 0.0
        self._answered = False
        self.name = name

    @property
    def busy(self) -> bool:
        return self._future is not None

    @property
    def available(self) -> bool:
        # Asking walks every endpoint of the network, twice. An answer is as good a sign.
        return not self.busy and (self._answered or bool(self._client.service_is_ready()))

    def start(self, now_s: float, **fields: Any) -> bool:
        if not self.available:
            return False
        self._future = self._client.call_async(self._kind.Request(**fields))
        self._deadline_s = now_s + self._timeout_s
        return True

    def finished(self, now_s: float) -> bool:
        return self.busy and (self._future.done() or now_s > self._deadline_s)

    def take(self) -> Any:
        """The response, or None without one. A late one is dropped."""
        future, self._future = self._future, None
        self._answered = future is not None and future.done()
        if self._answered:
            return future.result()
        if future is not None:
            self._client.remove_pending_request(future)
        return None
