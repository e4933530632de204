<?xml version="1.0"?>
<package format="3">
  <name>drone_mcp</name>
  <version>0.1.0</version>
  <description>Lets AI agents fly ArduPilot and PX4 drones over MCP, once a person has approved.</description>
  <maintainer email="maintainers@example.org">The drone_mcp project</maintainer>
  <license file="LICENSE">Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>

  <depend>builtin_interfaces</depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>

  <exec_depend>rosidl_default_runtime</exec_depend>

  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
