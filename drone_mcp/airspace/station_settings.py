"""The site file's `station` section."""

from drone_mcp.airspace.position import Strict


class StationSettings(Strict):
    """How the station serves this site. None of it changes what may fly."""
