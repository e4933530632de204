cmake_minimum_required(VERSION 3.21)
project(geographic_msgs)

find_package(ament_cmake REQUIRED)
include(../../cmake/interfaces.cmake)
generate_interfaces(geometry_msgs std_msgs)
ament_package()
