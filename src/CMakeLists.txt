find_package(FlatBuffers REQUIRED GLOBAL)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/src/(backends/cpu/kernels|compat)/")
add_library(veery STATIC ${sources})
add_library(veery::veery ALIAS veery)
target_include_directories(veery PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_link_libraries(veery PRIVATE fmt::fmt Threads::Threads)
target_compile_definitions(veery PRIVATE VEERY_VERSION="${PROJECT_VERSION}")

# To keep builds short, code that runs once per model is optimized less.
if(NOT CMAKE_BUILD_TYPE MATCHES "Sanitize|Emulated")
  file(GLOB cold_sources api/analysis/*.cc api/graph_builder/*.cc backends/opencl/*.cc
       backends/plugin/*.cc frontends/nnapi/*.cc)
  set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
else()
  if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
    veery_guide_fuzzer(veery)
  else()
    # This build only runs tests, which spend their time in the kernels and the reference.
    file(GLOB reference_sources ops/*.cc)
    set_source_files_properties(${reference_sources} PROPERTIES
      COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
  endif()
  target_precompile_headers(veery PRIVATE <algorithm> <array> <cmath> <functional> <map> <memory>
    <optional> <span> <string> <unordered_map> <variant> <vector> <fmt/format.h>)
endif()

# The .tflite reader. FlatBuffers is used through its headers alone.
set(schema ${CMAKE_CURRENT_SOURCE_DIR}/frontends/tflite/schema.fbs)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
find_program(FLATC flatc REQUIRED)
add_custom_command(
  OUTPUT ${generated}/frontends/tflite/schema_generated.h
  COMMAND ${FLATC} --cpp --scoped-enums --no-warnings -o ${generated}/frontends/tflite ${schema}
  DEPENDS ${schema})
add_library(veery_schema INTERFACE ${generated}/frontends/tflite/schema_generated.h)
get_target_property(flatbuffers_headers flatbuffers::flatbuffers INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(veery_schema SYSTEM INTERFACE ${generated} ${flatbuffers_headers})
target_compile_definitions(veery_schema INTERFACE FLATBUFFERS_LOCALE_INDEPENDENT=0)
target_link_libraries(veery PRIVATE $<BUILD_INTERFACE:veery_schema>)

# For tests and benchmarks that reach below the public headers.
add_library(veery_internal INTERFACE)
target_include_directories(veery_internal INTERFACE .)
target_link_libraries(veery_internal INTERFACE veery veery_schema fmt::fmt)

# A part that needs more than its sources says so in a .cmake file beside them.
file(GLOB parts CONFIGURE_DEPENDS */*/*.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()

include(${PROJECT_SOURCE_DIR}/cmake/install.cmake)

# The C libraries that stand in for other projects' own, a folder each.
include(${PROJECT_SOURCE_DIR}/cmake/c_library.cmake)
file(GLOB compat_lists CONFIGURE_DEPENDS compat/*/CMakeLists.txt)
foreach(compat_list IN LISTS compat_lists)
  cmake_path(GET compat_list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
