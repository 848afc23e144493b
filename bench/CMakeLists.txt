find_package(benchmark REQUIRED)

add_executable(veery_peak peak.cc)
target_link_libraries(veery_peak PRIVATE veery_internal)

add_executable(veery_kernels kernels.cc ../tests/support/random_graph.cc)
target_include_directories(veery_kernels PRIVATE ../tests)
target_link_libraries(veery_kernels PRIVATE veery_internal benchmark::benchmark)

# scripts/arm_pipelines.py matches traced addresses with the file's, so it must not be relocated.
add_executable(veery_one_call EXCLUDE_FROM_ALL one_call.cc ../tests/support/random_graph.cc)
target_include_directories(veery_one_call PRIVATE ../tests)
target_link_libraries(veery_one_call PRIVATE veery_internal)
target_link_options(veery_one_call PRIVATE -no-pie)

