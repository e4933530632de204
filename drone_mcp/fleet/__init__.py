"""The ground's flight logic, with no ROS: dispatch and the mission clock."""
