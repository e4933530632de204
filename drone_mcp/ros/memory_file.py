"""What a safety node remembers across a restart: one small file for each vehicle."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from drone_mcp.airspace.site import Vehicle
from drone_mcp.ros.runtime import NodeRuntime
from drone_mcp.safety.states import Rank, State
from drone_mcp.safety.vehicle_news import Memory

# A slow disk must not hold up a setpoint.
_WRITER = ThreadPoolExecutor(1, "memory")


class MemoryFile:
    def __init__(self, runtime: NodeRuntime, vehicle: Vehicle) -> None:
        self._file, self._runtime = runtime.state_dir / f"safety-{vehicle.name}.json", runtime
        self.memory = self._read(vehicle)

    def keep(self, memory: Memory) -> None:
        if memory != self.memory:
            self.memory = memory
            _WRITER.submit(self._write, memory)

    def _read(self, vehicle: Vehicle) -> Memory:
        try:
            stored = json.loads(self._file.read_text())
            # After longer than a battery lasts, whatever is in the air is another flight.
            if time.time() - self._file.stat().st_mtime > vehicle.endurance_s:
                return Memory(bool(stored["locked"]))
            return Memory(bool(stored["locked"]), State(stored["state"]), Rank(stored["rank"]))
        except FileNotFoundError:
            return Memory()
        except (OSError, ValueError, KeyError, TypeError) as error:
            # It has to start, as its vehicle may be in the air.
            self._runtime.log.error(
                f"{self._file} cannot be read ({error}), so it counts as a lock-out."
            )
            return Memory(locked=True)

    def _write(self, memory: Memory) -> None:
        try:
            self._runtime.write_state(self._file.name, memory._asdict())
        except OSError as error:
            self._runtime.log.error(f"A restart would forget its stops: {error}. Check state_dir.")
