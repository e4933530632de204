"""Waiting on an event, with a bound."""

import time


def wait_for(condition, what="the condition", timeout_s=90):
    """Polls until the condition gives something true, and returns that."""
    began_s = time.monotonic()
    while not (result := condition()):
        waited_s = time.monotonic() - began_s
        assert waited_s < timeout_s, f"timed out waiting for {what}"
        # Asking often takes the processor from what is waited for.
        time.sleep(min(0.01 + waited_s / 10, 0.1))
    return result
