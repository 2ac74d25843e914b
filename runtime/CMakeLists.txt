file(GLOB parts CONFIGURE_DEPENDS object/CMakeLists.txt emu/CMakeLists.txt)
foreach(part ${parts})
  get_filename_component(folder ${part} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

add_library(gabbro_runtime STATIC device.c emu_backend.c hip/api.c hip/backend.c module.c)
target_link_libraries(gabbro_runtime PUBLIC gabbro_base gabbro_emu gabbro_object
                                     PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
