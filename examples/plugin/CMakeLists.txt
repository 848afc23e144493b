# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_VEERY_IS_INSTALLED_OR_CHECKED_OUT && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(dense_plugin LANGUAGES C)

# A plugin needs this one header, and no library of Veery's.
find_path(VEERY_INCLUDE_DIR veery/plugin.h REQUIRED)
add_library(dense MODULE dense.c)
target_include_directories(dense PRIVATE ${VEERY_INCLUDE_DIR})
target_link_libraries(dense PRIVATE m)
set_target_properties(dense PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
