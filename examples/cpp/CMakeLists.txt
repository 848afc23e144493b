cmake_minimum_required(VERSION 3.25)
project(classify CXX)

find_package(veery REQUIRED)
add_executable(classify classify.cc)
target_link_libraries(classify PRIVATE veery::veery)
