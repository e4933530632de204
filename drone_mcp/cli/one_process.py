"""`drone-mcp up` where there is no ROS."""

import threading
import time
import webbrowser
from collections.abc import Sequence

from drone_mcp.cli.connection import local_store
from drone_mcp.cli.up import StackRun, say
from drone_mcp.ros.stack import StackOptions
from drone_mcp.sim.one_process.stack import OneProcessStack
from drone_mcp.station.auth.tokens import Tokens
from drone_mcp.station.fleet import PlanOutline


class OneProcessRun(StackRun):
    def __init__(self, options: StackOptions, as_json: bool, browser: bool) -> None:
        super().__init__(options, as_json)
        self._browser = browser

    def until_signalled(self) -> None:
        self._count_signals()
        self._watch_the_parent()
        self._make_tokens()
        say(f"Starting with the state folder {self._options.state_dir}.")
        stack = OneProcessStack(self._options)
        stack.fleet.on_plans = self._on_plans
        with stack.running(with_parent="yes" if self._with_parent else ""):
            self._wait_until_ready(stack.raise_a_failure)
            while not self._signals:
                stack.raise_a_failure()
                time.sleep(0.1)
            say("Landing what is flying, then stopping. Press Ctrl-C again not to wait.")
            stack.land(self._in_a_hurry)

    def _on_plans(self, plans: Sequence[PlanOutline]) -> None:
        """An MCP client hides what we print, and the agent must not see a link that approves."""
        if self._browser and any(plan.status == "pending_approval" for plan in plans):
            self._browser = False
            with local_store(self._options.state_dir) as store:
                url = store.folder.notes()["public_url"]
                link = Tokens(store).sign_in_link(url, "operator", "operator")
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
