# Benchmarks that need the C++ libraries: bench/NAME.cpp becomes bench_NAME.
add_custom_target(benchmarks DEPENDS tilewright)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE tw_compiler)
  add_dependencies(benchmarks bench_${name})
endforeach()
