tw_layer(USES netlist)

# Nothing reads errno or the floating-point flags, and keeping them stops loops from vectorising.
set_source_files_properties(executor/tile_math.cpp executor/tile_product.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")

file(GLOB page CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} report/page/*)
tw_embed(tw_analysis report_page_files ${page})
