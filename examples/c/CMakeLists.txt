cmake_minimum_required(VERSION 3.16)
project(lanewise_example C)

find_package(lanewise 0.1 REQUIRED)

add_executable(example main.c)
target_link_libraries(example PRIVATE lanewise::lanewise)

add_executable(example_static main.c)
target_link_libraries(example_static PRIVATE lanewise::static)
