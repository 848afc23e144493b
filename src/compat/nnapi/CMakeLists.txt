file(GLOB sources CONFIGURE_DEPENDS *.cc)
veery_add_c_library(veery_nnapi NAME neuralnetworks EXPORTS ANeuralNetworks* SOURCES ${sources}
                    HEADERS include)
target_include_directories(veery_nnapi PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(veery_nnapi PRIVATE fmt::fmt)
