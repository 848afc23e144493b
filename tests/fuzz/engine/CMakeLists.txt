# The mutators read a schema in binary form.
function(add_binary_schema target schema)
  cmake_path(GET schema STEM name)
  set(binary ${CMAKE_CURRENT_BINARY_DIR}/${name}.bfbs)
  add_custom_command(
    OUTPUT ${binary} ${name}_generated.h
    COMMAND ${FLATC} --binary --schema --no-warnings ${schema}
    COMMAND ${FLATC} --cpp --scoped-enums --no-warnings ${schema}
    DEPENDS ${schema})
  add_custom_target(${target}_schema ALL DEPENDS ${binary}) # clang-tidy needs the header.
  add_dependencies(${target} ${target}_schema)
  target_compile_definitions(${target} PRIVATE BINARY_SCHEMA="${binary}")
endfunction()

add_library(fuzz_tree STATIC EXCLUDE_FROM_ALL tree.cc mutation.cc)
target_include_directories(fuzz_tree PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(fuzz_tree PUBLIC -O1)
target_link_libraries(fuzz_tree PUBLIC flatbuffers::flatbuffers)

add_fuzz_target(model model.cc model_mutator.cc)
add_binary_schema(fuzz_model ${PROJECT_SOURCE_DIR}/src/frontends/tflite/schema.fbs)
target_link_libraries(fuzz_model PRIVATE fuzz_tree veery_internal)

add_fuzz_target(nnapi nnapi.cc nnapi_mutator.cc)
add_binary_schema(fuzz_nnapi ${CMAKE_CURRENT_SOURCE_DIR}/calls.fbs)
target_include_directories(fuzz_nnapi SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fuzz_nnapi PRIVATE fuzz_tree veery_nnapi)
if(COMMAND veery_guide_fuzzer)
  veery_guide_fuzzer(veery_nnapi)
endif()
