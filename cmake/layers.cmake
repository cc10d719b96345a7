# Compiles the sources of each subfolder together, so that their headers are read once.
function(tw_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TILEWRIGHT_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    get_filename_component(subfolder ./${source} DIRECTORY)
    string(MAKE_C_IDENTIFIER ${subfolder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Makes the current folder the library tw_<folder>.
#
# Includes are spelled from the project's root, but the root is on no include path: each library
# exports a directory that holds only a link to its own folder. Including from a folder that is not
# among USES, or their USES, therefore fails to compile.
function(tw_layer)
  cmake_parse_arguments(ARG "" "" "USES;LINKS;EXCLUDE" ${ARGN})
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(REMOVE_ITEM sources ${ARG_EXCLUDE} "")

  set(include_root ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/${folder} SYMBOLIC)

  add_library(tw_${folder} STATIC ${sources})
  set_target_properties(tw_${folder} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(tw_${folder} PUBLIC
    $<BUILD_INTERFACE:${include_root}> $<INSTALL_INTERFACE:include/tilewright>)
  tw_unite(tw_${folder} ${sources})
  list(TRANSFORM ARG_USES PREPEND tw_)
  target_link_libraries(tw_${folder} PUBLIC ${ARG_USES} ${ARG_LINKS})
endfunction()

# Compiles data files into `target`, as `tw::<function>()`: a span of tw::EmbeddedFile. The command
# then works wherever it is copied.
function(tw_embed target function)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${source} -DFUNCTION=${function} "-DFILES=${ARGN}"
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${ARGN} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()
