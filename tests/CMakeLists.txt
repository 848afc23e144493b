find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(veery_tests ${sources})
target_include_directories(veery_tests PRIVATE .)
target_link_libraries(veery_tests PRIVATE veery_internal GTest::gmock GTest::gtest_main)
target_link_libraries(veery_tests PRIVATE veery_nnapi)
# Test code is not worth optimizing: the time goes to the engine.
target_compile_options(veery_tests PRIVATE -O0)
target_precompile_headers(veery_tests PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
add_test(NAME veery_tests COMMAND veery_tests)
