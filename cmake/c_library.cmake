# veery_add_c_library(TARGET NAME name EXPORTS pattern... SOURCES file... [HEADERS folder])
#
# Builds lib/lib<name>.so, which stands in for another project's C library. It holds the whole
# engine, so that swapping one file is enough, and exports only the symbols that match a pattern.
# It and its headers are installed in folders of their own, where they shadow nothing.
function(veery_add_c_library target)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "NAME;HEADERS" "EXPORTS;SOURCES")
  add_library(${target} SHARED ${library_SOURCES})
  add_library(veery::${library_NAME} ALIAS ${target})
  target_link_libraries(${target} PRIVATE veery::veery $<LINK_LIBRARY:WHOLE_ARCHIVE,veery_fmt_copy>)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${library_NAME} EXPORT_NAME ${library_NAME} CXX_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  veery_export_only(${target} ${library_EXPORTS})

  install(TARGETS ${target} EXPORT veery LIBRARY DESTINATION ${VEERY_INSTALL_COMPAT_LIBDIR}
          COMPONENT compat)
  veery_install_pkg_config(veery-${library_NAME} ${library_NAME} ${VEERY_INSTALL_COMPAT_LIBDIR}
                           ${VEERY_INSTALL_COMPAT_INCLUDEDIR})
  if(library_HEADERS)
    cmake_path(ABSOLUTE_PATH library_HEADERS)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${library_HEADERS}>
                               $<INSTALL_INTERFACE:${VEERY_INSTALL_COMPAT_INCLUDEDIR}>)
    install(DIRECTORY ${library_HEADERS}/ DESTINATION ${VEERY_INSTALL_COMPAT_INCLUDEDIR}
            COMPONENT compat)
  endif()
endfunction()

add_library(veery_fmt_copy STATIC EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/src/compat/fmt_copy.cc)
target_include_directories(veery_fmt_copy SYSTEM PRIVATE
                           $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(veery_fmt_copy PRIVATE -O1 -fno-inline -fno-sanitize=all)
