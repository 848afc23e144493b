file(GLOB sources CONFIGURE_DEPENDS *.cc)
veery_add_c_library(veery_tflite_c NAME tensorflowlite_c EXPORTS TfLite* SOURCES ${sources}
                    HEADERS include)
# Programs from before LiteRT got its name include the headers from here.
install(DIRECTORY include/tflite/ DESTINATION ${VEERY_INSTALL_COMPAT_INCLUDEDIR}/tensorflow/lite
        COMPONENT compat)

if(VEERY_BUILD_TESTS)
  add_executable(veery_c_interface ${PROJECT_SOURCE_DIR}/bench/c_interface.cc)
  target_link_libraries(veery_c_interface PRIVATE veery_tflite_c veery::veery)
  set_target_properties(veery_c_interface
    PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endif()
