add_fuzz_target(inputs inputs.cc)
target_link_libraries(fuzz_inputs PRIVATE veery_command_parts)

add_fuzz_target(metadata metadata.cc)
target_link_libraries(fuzz_metadata PRIVATE veery_internal)
