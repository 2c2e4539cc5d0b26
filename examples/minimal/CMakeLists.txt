# A project of its own, for an installed sinew.
cmake_minimum_required(VERSION 3.16)
project(minimal C)

find_package(sinew 0.1 REQUIRED)

add_executable(minimal main.c)
target_link_libraries(minimal PRIVATE sinew::sinew)

add_executable(minimal_static main.c)
target_link_libraries(minimal_static PRIVATE sinew::sinew_static)
