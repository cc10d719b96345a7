tw_require(CLI11 libcli11-dev)
tw_layer(USES compiler LINKS CLI11::CLI11 EXCLUDE main.cpp)
target_compile_definitions(tw_cli PRIVATE TILEWRIGHT_VERSION="${PROJECT_VERSION}")
# Reading arguments takes no time, but optimising CLI11 does. -O0 would slow every layer: the linker
# keeps the first copy of each template, such as std::string's, and that is this library's.
target_compile_options(tw_cli PRIVATE -O1)

add_executable(tilewright main.cpp)
target_link_libraries(tilewright PRIVATE tw_cli)
