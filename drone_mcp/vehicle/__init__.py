"""The vehicle node's logic, with no ROS."""
