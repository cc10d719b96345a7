find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR
    "tilewright needs the headers of Python 3.10 or later. On Debian or Ubuntu: sudo apt-get install python3-dev")
endif()
tw_require(pybind11 pybind11-dev)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
tw_unite(_core ${sources})
target_link_libraries(_core PRIVATE tw_cli)
target_compile_definitions(_core PRIVATE TILEWRIGHT_VERSION="${PROJECT_VERSION}")

if(SKBUILD)
  install(TARGETS _core DESTINATION tilewright)
else()
  # Beside the package's sources, so that PYTHONPATH=python is all that it takes.
  set_target_properties(_core PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/tilewright)
endif()
