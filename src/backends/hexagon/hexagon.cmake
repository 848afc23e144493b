# Builds the DSP's program, which the library carries. Without the tools, the backend is absent.
find_program(HEXAGON_CLANG clang-19)
find_program(HEXAGON_LLD ld.lld-19)

file(GLOB dsp_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/dsp/*.cc)
file(GLOB dsp_headers CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/dsp/*.h)
set_source_files_properties(${dsp_sources} PROPERTIES HEADER_FILE_ONLY ON) # Not for the host.
if(NOT HEXAGON_CLANG OR NOT HEXAGON_LLD)
  message(STATUS "The Hexagon backend is absent: it needs clang-19 and lld-19")
  return()
endif()

set(dsp_folder ${CMAKE_CURRENT_BINARY_DIR}/hexagon)
# Sums wrap at 32 bits, in scalar registers as in vectors. Most loops run only a few times.
set(dsp_compiler ${HEXAGON_CLANG} --target=hexagon-unknown-linux-musl -mv66 -mhvx -mhvx-length=128b
    -std=c++20 -O2 -Wall -Wextra -ffreestanding -nostdlibinc -fno-exceptions -fno-rtti -fno-pic
    -fwrapv -mllvm -unroll-runtime=false -I${CMAKE_CURRENT_SOURCE_DIR})
add_custom_command(
  OUTPUT ${dsp_folder}/dsp.elf
  COMMAND ${dsp_compiler} -nostdlib -static -fuse-ld=lld --ld-path=${HEXAGON_LLD} ${dsp_sources}
          -o ${dsp_folder}/dsp.elf
  DEPENDS ${dsp_sources} ${dsp_headers}
  VERBATIM)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/dsp_program.cc PROPERTIES
  COMPILE_DEFINITIONS VEERY_DSP_PROGRAM="${dsp_folder}/dsp.elf"
  OBJECT_DEPENDS ${dsp_folder}/dsp.elf)

# For clang-tidy, as CMake lists only what its own compiler builds.
list(JOIN dsp_compiler "\", \"" dsp_arguments)
list(TRANSFORM dsp_sources REPLACE ".+"
     "{\"directory\": \"${dsp_folder}\", \"file\": \"\\0\", \"arguments\": [\"${dsp_arguments}\", \"\\0\"]}"
     OUTPUT_VARIABLE dsp_entries)
list(JOIN dsp_entries ",\n" dsp_entries)
file(CONFIGURE OUTPUT ${dsp_folder}/compile_commands.json CONTENT "[@dsp_entries@]\n" @ONLY)
