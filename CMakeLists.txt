cmake_minimum_required(VERSION 3.25)
project(veery VERSION 0.1.0 LANGUAGES CXX)

option(VEERY_BUILD_CLI "Build the veery command" ON)
option(VEERY_BUILD_PYTHON "Build the Python extension" OFF)
option(VEERY_BUILD_TESTS "Build the tests and benchmarks" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# -O3 doubles the build time, and the kernels unroll what they need by themselves.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# Contracting a multiply and an add would make quantized results depend on the instruction set.
add_compile_options(-Wall -Wextra -ffp-contract=off)

add_subdirectory(src)
if(VEERY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
