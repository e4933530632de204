cmake_minimum_required(VERSION 3.21)
project(mavros_msgs)

find_package(ament_cmake REQUIRED)
include(../../cmake/interfaces.cmake)
generate_interfaces(geographic_msgs geometry_msgs rcl_interfaces std_msgs)
ament_package()
