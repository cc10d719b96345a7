# Test code is compiled without optimisation: it builds several times faster, and the time of a
# test goes in the libraries.
add_compile_options(-O0)

file(GLOB helpers CONFIGURE_DEPENDS helpers/*.cpp)
add_library(tw_test_helpers STATIC ${helpers})
target_include_directories(tw_test_helpers PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tw_test_helpers PUBLIC tw_netlist GTest::gtest)

set(listing "include([==[${CMAKE_CURRENT_SOURCE_DIR}/list_tests.cmake]==])\n")

# One executable for each folder of tests: tests/netlist/io becomes netlist_io_test.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
foreach(source ${sources})
  get_filename_component(folder ${source} DIRECTORY)
  string(REPLACE "/" "_" name ${folder}_test)
  if(NOT TARGET ${name})
    string(REGEX MATCH "^[a-z]+" layer ${folder})
    add_executable(${name})
    target_link_libraries(${name} PRIVATE tw_test_helpers tw_${layer} GTest::gtest_main)
    # The executor and the simulator judge what the placer and the balancer make.
    if(layer MATCHES "placer|balancer")
      target_link_libraries(${name} PRIVATE tw_backends)
    endif()
    string(APPEND listing
      "tw_add_tests_of([==[$<TARGET_FILE:${name}>]==] [==[${PROJECT_SOURCE_DIR}]==])\n")
  endif()
  target_sources(${name} PRIVATE ${source})
endforeach()

file(GENERATE OUTPUT programs.cmake CONTENT "${listing}")
set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/programs.cmake)
