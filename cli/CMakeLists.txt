find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(formats REQUIRED IMPORTED_TARGET
  libexif libjpeg libwebp libzip sndfile soxr stb)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(veery_command ${sources})
target_link_libraries(veery_command
  PRIVATE veery::veery CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json PkgConfig::formats
          Threads::Threads)
set_target_properties(veery_command
  PROPERTIES OUTPUT_NAME veery RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# CLI11 runs once, and takes three times as long to compile when optimized.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)

install(TARGETS veery_command RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
