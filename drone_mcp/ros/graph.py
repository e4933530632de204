"""Who else is on the network, asked no more often than a process can afford."""

import random
import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from rclpy.node import Node

Answer = TypeVar("Answer")
_KEPT_S = 0.25  # for each other vehicle of the process


class GraphAnswers:
    """One vehicle's. Each question walks every endpoint of the network, so a fleet's cost is n².

    Kept for longer the more vehicles a process serves, they cost it the same number of walks a
    second. A process with one vehicle keeps none, and an arming begins with `forget`.
    """

    def __init__(self, node: Node, vehicles: int = 1) -> None:
        self._node, self._kept_s = node, _KEPT_S * (vehicles - 1)
        self._answers: dict[Hashable, tuple[float, Any]] = {}

    def ask(self, question: Callable[..., Answer], *arguments: Hashable) -> Answer:
        """`question(node, *arguments)`, or what it last gave."""
        key, now_s = (question, arguments), time.monotonic()
        known = self._answers.get(key)
        if known is None or now_s >= known[0]:
            # By chance, or all vehicles would ask again in the same tick.
            until_s = now_s + self._kept_s * random.uniform(0.5, 1.0)
            known = self._answers[key] = until_s, question(self._node, *arguments)
        answer: Answer = known[1]
        return answer

    def forget(self) -> None:
        self._answers.clear()
