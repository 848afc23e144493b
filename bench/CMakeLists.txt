find_package(benchmark REQUIRED)

add_executable(veery_peak peak.cc)
target_link_libraries(veery_peak PRIVATE veery_internal)

add_executable(veery_kernels kernels.cc ../tests/support/random_graph.cc)
target_include_directories(veery_kernels PRIVATE ../tests)
target_link_libraries(veery_kernels PRIVATE veery_internal benchmark::benchmark)
