tw_layer(USES netlist)

# Nothing reads errno or the floating-point flags, and keeping them stops loops from vectorising.
set_source_files_properties(executor/tile_math.cpp executor/tile_product.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")

# These also give the same bits on every CPU, so only the matrix unit, whose products are exact either
# way, may fuse a multiplication with an addition.
set_source_files_properties(executor/core/matrix_unit.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math;-ffp-contract=fast")
set_source_files_properties(executor/core/buda_functions.cpp executor/core/metalium_functions.cpp
  PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math;-ffp-contract=off")

file(GLOB page CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} report/page/*)
tw_embed(tw_analysis report_page_files ${page})
