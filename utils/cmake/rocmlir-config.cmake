# find_package(rocMLIR) gives rocMLIR::rockCompiler, which is Gabbro's static archive.
include(${CMAKE_CURRENT_LIST_DIR}/../gabbro/gabbro-config.cmake)
if(NOT TARGET rocMLIR::rockCompiler)
  add_library(rocMLIR::rockCompiler INTERFACE IMPORTED)
  set_target_properties(rocMLIR::rockCompiler PROPERTIES INTERFACE_LINK_LIBRARIES gabbro::gabbro)
endif()
