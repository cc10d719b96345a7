tw_layer(USES netlist)

# Nothing reads errno or the floating-point flags, and keeping them stops loops from vectorising.
set_source_files_properties(executor/tile_math.cpp executor/tile_product.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")

# These give the same bits on every CPU, so only the matrix unit, whose results are the same either
# way, may fuse a multiplication with an addition. GCC would copy their loop bodies for each branch.
set(straight -fno-math-errno -fno-trapping-math $<$<CXX_COMPILER_ID:GNU>:-fno-thread-jumps>)
set_source_files_properties(executor/core/matrix_unit.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "${straight};-O3;-ffp-contract=fast")
set_source_files_properties(executor/core/buda_functions.cpp executor/core/metalium_functions.cpp
  PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "${straight};-ffp-contract=off")

file(GLOB page CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} report/page/*)
tw_embed(tw_analysis report_page_files ${page})
