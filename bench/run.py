"""`make bench`: each figure beside its baseline. Run it on a machine with nothing else to do."""

import argparse
import importlib
import os
import platform
import sys
from pathlib import Path

# The benchmarks start the stack as the tests do.
sys.path.insert(1, str(Path(__file__).parents[1] / "test"))

USUAL = ["setpoints", "planner", "terrain", "start", "fleet", "holds", "load", "radio", "ground"]
LONG = ["crowd", "soak"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Default: {USUAL}. Also: {LONG}.")
    parts = parser.parse_args().parts or USUAL
    if unknown := set(parts) - {*USUAL, *LONG}:
        parser.error(f"there is no benchmark {unknown.pop()!r}; choose from {USUAL + LONG}")
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, {platform.platform()}")
    for part in parts:
        print(f"\n== {part}", flush=True)
        for row in importlib.import_module(part).rows():
            print(row, flush=True)


if __name__ == "__main__":
    main()
