# Installs the command, and the libraries as the CMake package `tilewright`.
set(folders support arch ir cost netlist placer balancer backends analysis compiler)
foreach(folder ${folders})
  set_target_properties(tw_${folder} PROPERTIES EXPORT_NAME ${folder})
  target_compile_features(tw_${folder} PUBLIC cxx_std_20)
  install(TARGETS tw_${folder} EXPORT libraries ARCHIVE DESTINATION lib)
  install(DIRECTORY ${folder} DESTINATION include/tilewright FILES_MATCHING PATTERN *.h)
endforeach()
install(TARGETS tilewright)

set(package lib/cmake/tilewright)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(tilewright-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT libraries NAMESPACE tilewright:: DESTINATION ${package})
install(FILES cmake/tilewright-config.cmake cmake/dependencies.cmake
              ${PROJECT_BINARY_DIR}/tilewright-config-version.cmake DESTINATION ${package})
