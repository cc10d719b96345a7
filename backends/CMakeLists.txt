# The kernels are compiled on the device's host, from their text.
file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} metalium/kernels/*)
tw_layer(USES placer EXCLUDE ${kernels})
tw_embed(tw_backends metalium_files ${kernels} metalium/runner.py)
