find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
nanobind_add_module(veery_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(veery_python PRIVATE veery::veery Python::NumPy)
set_target_properties(veery_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY veery)

if(SKBUILD)
  install(TARGETS veery_python LIBRARY DESTINATION veery)
else()
  # Completes the package in the build tree, so that PYTHONPATH=BUILD/python imports it.
  file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} veery/*)
  list(FILTER package_files EXCLUDE REGEX __pycache__)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/veery)
  foreach(name IN LISTS package_files)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
  endforeach()
endif()
