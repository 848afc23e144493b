set(metadata_header ${generated}/frontends/tflite/metadata_generated.h)
add_custom_command(
  OUTPUT ${metadata_header}
  COMMAND ${FLATC} --cpp --scoped-enums --no-warnings -o ${generated}/frontends/tflite
          ${CMAKE_CURRENT_LIST_DIR}/metadata.fbs
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/metadata.fbs)
target_sources(veery_schema INTERFACE ${metadata_header})

find_package(PkgConfig REQUIRED)
pkg_check_modules(minizip REQUIRED IMPORTED_TARGET GLOBAL minizip)
target_link_libraries(veery PRIVATE $<BUILD_INTERFACE:PkgConfig::minizip>)
