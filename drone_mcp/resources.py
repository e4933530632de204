"""Finds the files of config/ in a checkout, a pip installation or a colcon workspace."""

from pathlib import Path

from drone_mcp.refusal import Refusal


def config_file(name: str) -> Path:
    """The path of config/<name>."""
    package = Path(__file__).resolve().parent
    installed = (prefix / "share" / "drone_mcp" for prefix in package.parents)
    for folder in (package.parent, *installed):
        if (path := folder / "config" / name).is_file():
            return path
    raise Refusal(
        "broken_installation",
        f"config/{name} is not installed beside {package}.",
        "Install drone_mcp again.",
    )
