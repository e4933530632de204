import re
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "ros-interfaces.md"


def documented_commands():
    """{(source, name): (type, tier)} from the manual's table."""
    rows = re.findall(
        r"^\| `(\S+)` \| `(\S+)` \| (\w+) \| ([a-z, ]+) \|", MANUAL.read_text(), re.MULTILINE
    )
    return {
        (source, name): (kind, tier)
        for name, kind, tier, sources in rows
        for source in sources.split(", ")
    }
