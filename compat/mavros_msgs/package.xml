<?xml version="1.0"?>
<package format="3">
  <name>mavros_msgs</name>
  <version>0.0.0</version>
  <description>A wire-compatible subset of mavros_msgs, for machines that lack the real one.</description>
  <maintainer email="maintainers@example.org">The drone_mcp project</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geographic_msgs</depend>
  <depend>geometry_msgs</depend>
  <depend>rcl_interfaces</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
