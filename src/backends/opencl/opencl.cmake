# The OpenCL backend needs only the headers to build: it opens the loader at run time, and carries
# its kernels as text.
find_path(OPENCL_HEADERS CL/cl.h REQUIRED)
target_include_directories(veery SYSTEM PRIVATE ${OPENCL_HEADERS})
target_link_libraries(veery PRIVATE ${CMAKE_DL_LIBS})

file(GLOB opencl_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/kernels/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${opencl_files})
set(opencl_sources "")
foreach(path IN LISTS opencl_files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND opencl_sources "{\"${name}\", R\"cl(#line 1 \"${name}\"\n${text})cl\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/backends/opencl/sources.inc CONTENT "@opencl_sources@" @ONLY)
