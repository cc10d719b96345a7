tw_layer(USES balancer backends LINKS CLI11::CLI11 EXCLUDE cli/main.cpp)
set_source_files_properties(cli/command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS TILEWRIGHT_VERSION="${PROJECT_VERSION}")

# Every cli/commands/NAME.cpp defines add_NAME_command.
file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cli/commands cli/commands/*.cpp)
list(TRANSFORM commands REPLACE "(.*)\\.cpp" "TW_COMMAND(\\1)")
list(JOIN commands "\n" commands)
file(CONFIGURE OUTPUT commands.inc CONTENT "${commands}\n")
target_include_directories(tw_compiler PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(tilewright cli/main.cpp)
target_link_libraries(tilewright PRIVATE tw_compiler)
if(NOT SKBUILD)
  install(TARGETS tilewright)
endif()
