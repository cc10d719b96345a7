tw_layer(USES balancer backends LINKS CLI11::CLI11 EXCLUDE cli/main.cpp)
set_source_files_properties(cli/command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS TILEWRIGHT_VERSION="${PROJECT_VERSION}")

add_executable(tilewright cli/main.cpp)
target_link_libraries(tilewright PRIVATE tw_compiler)
if(NOT SKBUILD)
  install(TARGETS tilewright)
endif()
