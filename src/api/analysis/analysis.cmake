find_package(nlohmann_json REQUIRED)
target_link_libraries(veery PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The profile's page becomes one string in the library.
foreach(part IN ITEMS css js html)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/page.${part})
  file(READ ${CMAKE_CURRENT_LIST_DIR}/page.${part} page_${part})
endforeach()
string(CONFIGURE "${page_html}" page @ONLY)
file(CONFIGURE OUTPUT ${generated}/api/analysis/page.h @ONLY
  CONTENT "inline constexpr char kProfilePage[] = R\"page(@page@)page\";\n")
