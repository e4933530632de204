"""The drone-mcp command."""
