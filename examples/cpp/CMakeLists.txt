cmake_minimum_required(VERSION 3.22)
project(map_graph LANGUAGES CXX)

find_package(tilewright REQUIRED)
add_executable(map_graph map_graph.cpp)
target_link_libraries(map_graph PRIVATE tilewright::compiler)
