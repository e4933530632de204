"""The HTTP API's bodies, and its client."""
