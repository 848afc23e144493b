# libFuzzer targets (docs/fuzzing.md). Each folder here declares its own with add_fuzz_target.
# Only the sanitize preset builds them; the others list them for clang-tidy.
add_custom_target(veery_fuzzers)

# Builds fuzz/<name> in the build folder.
function(add_fuzz_target name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  add_dependencies(veery_fuzzers fuzz_${name})
endfunction()

file(GLOB target_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(target_list IN LISTS target_lists)
  cmake_path(GET target_list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
