"""The MCP tools and the station's client."""
