cmake_minimum_required(VERSION 3.21)
project(drone_mcp)

find_package(ament_cmake REQUIRED)
include(cmake/interfaces.cmake)
generate_interfaces(builtin_interfaces geometry_msgs std_msgs)

ament_package()
