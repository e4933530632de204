"""The bridge node, with one more tool that does nothing."""

from drone_mcp.nodes import bridge
from drone_mcp.tools import http_server
from drone_mcp.tools.answer import Answer
from drone_mcp.tools.server import tool_specs
from drone_mcp.tools.spec import ToolSpec


async def nothing() -> Answer:
    """Does nothing."""
    return Answer()


if __name__ == "__main__":
    http_server.tool_specs = lambda *given: [*tool_specs(*given), ToolSpec(nothing, "", "read")]
    bridge.main()
