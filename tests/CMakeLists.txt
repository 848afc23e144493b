find_package(GTest REQUIRED)

function(add_gtest_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE veery_internal GTest::gmock GTest::gtest_main)
  # Test code is not worth optimizing: the time goes to the engine.
  target_compile_options(${name} PRIVATE -O0)
  target_precompile_headers(${name} PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/tests/fuzz/")
add_gtest_program(veery_tests ${sources})
target_link_libraries(veery_tests PRIVATE veery_nnapi)
# For runtime/allocation_failure_test.cc. The first is operator new.
target_link_options(veery_tests PRIVATE LINKER:--wrap=_Znwm,--wrap=posix_memalign)
add_test(NAME veery_tests COMMAND veery_tests)

# Those that depend on the processor, for a quick cross build.
list(FILTER sources INCLUDE REGEX "/tests/(backends/cpu/|support/(random_graph|comparison)|runtime/thread_pool)")
add_gtest_program(veery_cpu_tests EXCLUDE_FROM_ALL ${sources})

# For ThreadSanitizer.
add_gtest_program(veery_thread_tests EXCLUDE_FROM_ALL runtime/threads_test.cc
  runtime/thread_pool_test.cc runtime/interruption_test.cc support/test_backend.cc)

add_subdirectory(fuzz)
