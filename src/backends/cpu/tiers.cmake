# The CPU kernels are compiled once per instruction-set tier (backends/cpu/tiers.cc).
if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "Veery needs a 64-bit system, and this compiler makes 32-bit programs")
endif()
find_package(hwy REQUIRED)
if(VEERY_BASELINE_ONLY)  # For a quick build on x86-64.
  set_source_files_properties(backends/cpu/tiers.cc PROPERTIES
    COMPILE_OPTIONS "-DVEERY_BASELINE_ONLY;-Wno-unused-function")
endif()
file(GLOB kernel_sources CONFIGURE_DEPENDS backends/cpu/kernels/*.cc)
function(add_cpu_tier name)
  if(VEERY_BASELINE_ONLY AND name MATCHES "^avx")
    return()
  endif()
  add_library(veery_${name} OBJECT ${kernel_sources})
  target_include_directories(veery_${name} PRIVATE .)
  target_link_libraries(veery_${name} PRIVATE hwy::hwy)
  target_compile_definitions(veery_${name} PRIVATE VEERY_TIER=${name} HWY_COMPILE_ONLY_STATIC
                             HWY_DISABLE_PCLMUL_AES HWY_DISABLE_F16C)
  # Optimized in every build type, so that no inline function is left for the linker to share.
  target_compile_options(veery_${name} PRIVATE -O2 -fno-strict-aliasing ${ARGN})
  # Kernels get ASan's checks of their loads and stores; the other checks take minutes to compile.
  if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
    target_compile_options(veery_${name} PRIVATE -fno-sanitize=undefined,float-cast-overflow
                           -fno-sanitize-address-use-after-scope)
  endif()
  target_sources(veery PRIVATE $<TARGET_OBJECTS:veery_${name}>)
endfunction()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mbmi -mbmi2)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  if(hwy_VERSION VERSION_GREATER 1.0.3)
    list(APPEND avx512 -mavx512cd)  # Its functions ask for that, and Clang insists.
  endif()
  add_cpu_tier(ssse3 -mssse3)
  add_cpu_tier(avx2 ${avx2})
  add_cpu_tier(avx_vnni ${avx2} -mavxvnni)
  add_cpu_tier(avx512 ${avx512})
  add_cpu_tier(avx512_vnni ${avx512} -mavx512vnni)
  set_source_files_properties(backends/cpu/kernels/bfloat16_gemm.cc PROPERTIES COMPILE_OPTIONS
    $<$<STREQUAL:$<TARGET_PROPERTY:NAME>,veery_avx512_vnni>:-mavx512bf16>)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Without the macro, Highway 1.0.3 compiles for AES, which a Raspberry Pi 4 lacks. GCC's scheduling
  # before register allocation hoists loads until a tile's sums spill.
  set(arm -DTOOLCHAIN_MISS_SYS_AUXV_H $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  add_cpu_tier(neon ${arm} -march=armv8-a)
  add_cpu_tier(neon_dot ${arm} -march=armv8.2-a+dotprod+fp16)
  add_cpu_tier(neon_i8mm ${arm} -march=armv8.2-a+dotprod+fp16+i8mm)
endif()
