tw_require(GTest libgtest-dev)

# The random graphs and their judges, which the benchmarks use too.
add_library(tw_soak STATIC soak/random_graph.cpp soak/soak.cpp)
target_include_directories(tw_soak PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tw_soak PUBLIC tw_compiler)

# One program, without optimisation: it builds several times faster, and the time of a test goes in
# the libraries.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     *_test.cpp helpers/*.cpp)
add_executable(tests ${sources})
target_compile_options(tests PRIVATE -O0)
target_link_libraries(tests PRIVATE tw_soak GTest::gtest_main)

file(GENERATE OUTPUT programs.cmake CONTENT
  "include([==[${CMAKE_CURRENT_SOURCE_DIR}/list_tests.cmake]==])
tw_add_tests_of([==[$<TARGET_FILE:tests>]==] [==[${PROJECT_SOURCE_DIR}]==])\n")
set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/programs.cmake)
