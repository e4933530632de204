"""What differs between ArduPilot and PX4."""
