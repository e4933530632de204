"""All that knows MAVROS."""
