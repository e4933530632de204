cmake_minimum_required(VERSION 3.21)
project(tf2_msgs)

find_package(ament_cmake REQUIRED)
include(../../cmake/interfaces.cmake)
generate_interfaces(geometry_msgs)
ament_package()
