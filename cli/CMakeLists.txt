find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(formats REQUIRED IMPORTED_TARGET
  libexif libjpeg libwebp libwebpdemux libzip sndfile soxr spng stb)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main.cc$")
add_library(veery_command_parts STATIC ${sources})  # The fuzz targets link these too.
target_include_directories(veery_command_parts INTERFACE .)
target_link_libraries(veery_command_parts
  PUBLIC veery::veery fmt::fmt PkgConfig::formats
  PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
if(COMMAND veery_guide_fuzzer)
  veery_guide_fuzzer(veery_command_parts)
endif()

add_executable(veery_command main.cc)
target_link_libraries(veery_command PRIVATE veery_command_parts CLI11::CLI11)
set_target_properties(veery_command
  PROPERTIES OUTPUT_NAME veery RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# CLI11 runs once, and takes three times as long to compile when optimized.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
# It loops over every pixel, and GCC vectorizes such loops only at -O3.
set_source_files_properties(picture.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

install(TARGETS veery_command RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
