# What `cmake --install` gives: the shared C++ library with its headers, and the files by which CMake
# and pkg-config find it. The installed tree can be moved. A wheel gets none of this.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Hides all of a shared library's symbols but those that match the linker patterns given.
# Visibility alone would leave the standard library's templates exported.
function(veery_export_only target)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${ARGN}; local: *; };\n")
  target_link_options(${target} PRIVATE LINKER:--version-script=${script} LINKER:--gc-sections
                      LINKER:--as-needed)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()

function(veery_install_pkg_config package library libdir includedir)
  if(SKBUILD)
    return()
  endif()
  foreach(folder libdir includedir)
    cmake_path(ABSOLUTE_PATH ${folder} BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
    cmake_path(RELATIVE_PATH ${folder} BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  endforeach()
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/library.pc.in ${package}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

if(SKBUILD)
  set(VEERY_INSTALL_COMPAT_LIBDIR veery/lib)
  set(VEERY_INSTALL_COMPAT_INCLUDEDIR veery/include)
  return()
endif()
set(VEERY_INSTALL_COMPAT_LIBDIR ${CMAKE_INSTALL_LIBDIR}/veery)
set(VEERY_INSTALL_COMPAT_INCLUDEDIR ${CMAKE_INSTALL_INCLUDEDIR}/veery/compat)

# The static library's own objects. Until 1.0, each minor version may change the interface.
add_library(veery_shared SHARED ${PROJECT_SOURCE_DIR}/include/veery/session.h)
target_link_libraries(veery_shared PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,veery>)
target_include_directories(veery_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(veery_shared INTERFACE cxx_std_20)
set_target_properties(veery_shared PROPERTIES
  OUTPUT_NAME veery EXPORT_NAME veery LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# Functions, const members and type information in namespace veery, if their header shows them.
veery_export_only(veery_shared _ZN5veery* _ZNK5veery* _ZT?N5veery*)

install(TARGETS veery_shared EXPORT veery)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/veery TYPE INCLUDE)
veery_install_pkg_config(veery veery ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_INCLUDEDIR})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/veery)
install(EXPORT veery NAMESPACE veery:: FILE veeryConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(veeryConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/veeryConfigVersion.cmake DESTINATION ${package_folder})
