# Read by ctest, each time that it starts. GoogleTest's own discovery keeps its list from the build,
# but which tests exist depends on TILEWRIGHT_TEST_ARCH and GTEST_FILTER.

# Makes each test of `program` one of ctest's, so that a skipped test is reported as skipped.
function(tw_add_tests_of program folder)
  get_filename_component(name "${program}" NAME)
  execute_process(COMMAND "${program}" --gtest_list_tests
    WORKING_DIRECTORY "${folder}" OUTPUT_VARIABLE listing RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    # It is not built, or it crashes: running it says which.
    add_test(${name} "${program}" --gtest_list_tests)
    return()
  endif()
  string(REGEX REPLACE " *#[^\n]*" "" listing "${listing}")
  string(REPLACE "\n" ";" lines "${listing}")
  foreach(line IN LISTS lines)
    if(line MATCHES "^[^ ]+\\.$")
      set(suite ${line})
    elseif(line MATCHES "^  ([^ ]+)$")
      set(test ${suite}${CMAKE_MATCH_1})
      add_test(${name}:${test} "${program}" --gtest_filter=${test} --gtest_color=no)
      set_tests_properties(${name}:${test} PROPERTIES
        WORKING_DIRECTORY "${folder}"
        SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\] 1 test"
        FAIL_REGULAR_EXPRESSION "Running 0 tests")
    endif()
  endforeach()
endfunction()
