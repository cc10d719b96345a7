tw_layer(USES support)

file(GLOB targets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} targets/*.yaml)
tw_embed(tw_arch builtin_target_files ${targets})
tw_embed(tw_arch vendor_kernel_files kernels/vendor.yaml)
tw_embed(tw_arch fitted_kernel_files kernels/fitted.yaml)
tw_embed(tw_arch kernel_form_files kernels/forms.yaml)
tw_embed(tw_arch firmware_files firmware/fitted.yaml firmware/sourced.yaml)

# Keeping the floating-point flags stops its loops from vectorising.
set_source_files_properties(rounding.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS -fno-trapping-math)
