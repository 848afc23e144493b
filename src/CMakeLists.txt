find_package(FlatBuffers REQUIRED GLOBAL)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/backends/cpu/kernels/")
add_library(veery STATIC ${sources})
add_library(veery::veery ALIAS veery)
target_include_directories(veery PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_link_libraries(veery PRIVATE fmt::fmt Threads::Threads)
target_compile_definitions(veery PRIVATE VEERY_VERSION="${PROJECT_VERSION}")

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

# The CPU kernels are compiled once per instruction-set tier (backends/cpu/tiers.cc).
find_package(hwy REQUIRED)
file(GLOB kernel_sources CONFIGURE_DEPENDS backends/cpu/kernels/*.cc)
function(add_cpu_tier name)
  add_library(veery_${name} OBJECT ${kernel_sources})
  target_include_directories(veery_${name} PRIVATE .)
  target_link_libraries(veery_${name} PRIVATE hwy::hwy)
  target_compile_definitions(veery_${name} PRIVATE VEERY_TIER=${name} HWY_COMPILE_ONLY_STATIC
                             HWY_DISABLE_PCLMUL_AES HWY_DISABLE_F16C)
  # Optimized in every build type, so that no inline function is left for the linker to share.
  target_compile_options(veery_${name} PRIVATE -O2 -fno-strict-aliasing ${ARGN})
  # Kernels get ASan's checks of their loads and stores; the other checks take minutes to compile.
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
    target_compile_options(veery_${name} PRIVATE -fno-sanitize=undefined,float-cast-overflow
                           -fno-sanitize-address-use-after-scope)
  endif()
  target_sources(veery PRIVATE $<TARGET_OBJECTS:veery_${name}>)
endfunction()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mbmi -mbmi2)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  add_cpu_tier(ssse3 -mssse3)
  add_cpu_tier(avx2 ${avx2})
  add_cpu_tier(avx_vnni ${avx2} -mavxvnni)
  add_cpu_tier(avx512 ${avx512})
  add_cpu_tier(avx512_vnni ${avx512} -mavx512vnni)
  set_source_files_properties(backends/cpu/kernels/bfloat16_gemm.cc PROPERTIES COMPILE_OPTIONS
    $<$<STREQUAL:$<TARGET_PROPERTY:NAME>,veery_avx512_vnni>:-mavx512bf16>)
endif()
