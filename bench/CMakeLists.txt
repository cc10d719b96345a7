# Benchmarks that need the C++ libraries: bench/NAME.cpp becomes bench_NAME.
tw_require(CLI11 libcli11-dev)
add_custom_target(benchmarks DEPENDS tilewright)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE tw_soak CLI11::CLI11)
  add_dependencies(benchmarks bench_${name})
endforeach()

# So that the linter reads it. scripts/check-installs builds it against the installed package.
add_executable(map_graph ../examples/cpp/map_graph.cpp)
target_link_libraries(map_graph PRIVATE tw_compiler)
