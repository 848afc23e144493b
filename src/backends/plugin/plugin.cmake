target_link_libraries(veery PRIVATE ${CMAKE_DL_LIBS})
