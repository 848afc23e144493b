find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/backends/cpu/kernels/")
add_library(veery STATIC ${sources})
add_library(veery::veery ALIAS veery)
target_include_directories(veery PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_link_libraries(veery PRIVATE fmt::fmt Threads::Threads)
target_compile_definitions(veery PRIVATE VEERY_VERSION="${PROJECT_VERSION}")

# For tests and benchmarks that reach below the public headers.
add_library(veery_internal INTERFACE)
target_include_directories(veery_internal INTERFACE .)
target_link_libraries(veery_internal INTERFACE veery fmt::fmt)
