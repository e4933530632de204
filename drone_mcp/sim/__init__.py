"""A simulator that stands in for MAVROS and its autopilot."""
