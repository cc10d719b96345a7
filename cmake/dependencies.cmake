# Finds a library, or stops with the name of the Debian package that holds it.
macro(tw_require name debian_package)
  find_package(${name} QUIET CONFIG)
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR
      "tilewright needs ${name}. On Debian or Ubuntu: sudo apt-get install ${debian_package}")
  endif()
endmacro()

find_package(Threads REQUIRED)
tw_require(Boost libboost-graph-dev)
tw_require(Eigen3 libeigen3-dev)
tw_require(fmt libfmt-dev)
tw_require(nlohmann_json nlohmann-json3-dev)
tw_require(yaml-cpp libyaml-cpp-dev)
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# Debian's CMake package of libzip fails unless libzip's programs are installed too.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(libzip QUIET IMPORTED_TARGET libzip)
endif()
if(NOT libzip_FOUND)
  message(FATAL_ERROR
    "tilewright needs libzip. On Debian or Ubuntu: sudo apt-get install libzip-dev pkg-config")
endif()
