#!/bin/bash
# Runs drone-mcp in the image's colcon workspace.
source /opt/drone-mcp/install/setup.bash
libraries=(/opt/drone-mcp/python/lib/python3*/site-packages)
export PYTHONPATH="${libraries[0]}:$PYTHONPATH"
export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST  # sourcing ROS opens it to the subnet
exec drone-mcp "$@"
