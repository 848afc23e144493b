# veery_add_c_library(TARGET NAME name EXPORTS pattern... SOURCES file... [HEADERS folder])
#
# Builds lib/lib<name>.so, which stands in for another project's C library. It holds the whole
# engine, so that swapping one file is enough, and exports only the symbols that match a pattern.
# It and its headers are installed in folders of their own, where they shadow nothing.
function(veery_add_c_library target)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "NAME;HEADERS" "EXPORTS;SOURCES")
  add_library(${target} SHARED ${library_SOURCES})
  add_library(veery::${library_NAME} ALIAS ${target})
  target_link_libraries(${target} PRIVATE veery::veery)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${library_NAME} EXPORT_NAME ${library_NAME} CXX_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  veery_export_only(${target} ${library_EXPORTS})

  install(TARGETS ${target} EXPORT veery LIBRARY DESTINATION ${VEERY_INSTALL_COMPAT_LIBDIR}
          COMPONENT compat)
  if(library_HEADERS)
    cmake_path(ABSOLUTE_PATH library_HEADERS)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${library_HEADERS}>
                               $<INSTALL_INTERFACE:${VEERY_INSTALL_COMPAT_INCLUDEDIR}>)
    install(DIRECTORY ${library_HEADERS}/ DESTINATION ${VEERY_INSTALL_COMPAT_INCLUDEDIR}
            COMPONENT compat)
  endif()
endfunction()

# Hides all of a shared library's symbols but those that match the linker patterns given.
# Visibility alone would leave the standard library's templates exported.
function(veery_export_only target)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${ARGN}; local: *; };\n")
  target_link_options(${target} PRIVATE LINKER:--version-script=${script} LINKER:--gc-sections
                      LINKER:--as-needed)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()

include(GNUInstallDirs)
if(SKBUILD)
  set(VEERY_INSTALL_COMPAT_LIBDIR veery/lib)
  set(VEERY_INSTALL_COMPAT_INCLUDEDIR veery/include)
else()
  set(VEERY_INSTALL_COMPAT_LIBDIR ${CMAKE_INSTALL_LIBDIR}/veery)
  set(VEERY_INSTALL_COMPAT_INCLUDEDIR ${CMAKE_INSTALL_INCLUDEDIR}/veery/compat)
endif()
