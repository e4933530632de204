"""What the safety node decides, with no ROS in it."""
