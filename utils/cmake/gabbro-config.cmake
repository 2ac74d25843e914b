# find_package(gabbro) gives gabbro::gabbro: the static archive if it is installed, and otherwise
# the shared library.
if(TARGET gabbro::gabbro)
  return()
endif()
get_filename_component(_gabbro_prefix ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
if(EXISTS ${_gabbro_prefix}/lib/librockCompiler.a)
  add_library(gabbro::gabbro STATIC IMPORTED)
  set_target_properties(gabbro::gabbro PROPERTIES
    IMPORTED_LOCATION ${_gabbro_prefix}/lib/librockCompiler.a
    INTERFACE_INCLUDE_DIRECTORIES "${_gabbro_prefix}/include;${_gabbro_prefix}/include/rocMLIR"
    INTERFACE_LINK_LIBRARIES "stdc++;m;pthread;dl")
else()
  add_library(gabbro::gabbro SHARED IMPORTED)
  set_target_properties(gabbro::gabbro PROPERTIES
    IMPORTED_LOCATION ${_gabbro_prefix}/lib/libgabbro.so
    INTERFACE_INCLUDE_DIRECTORIES ${_gabbro_prefix}/include)
endif()
unset(_gabbro_prefix)
