add_subdirectory(object)
add_subdirectory(emu)

add_library(gabbro_runtime STATIC
  cuda/api.c cuda/backend.c cuda/program.c device.c emu_backend.c hip/api.c hip/backend.c library.c
  module.c ptx.c timer.c)
target_link_libraries(gabbro_runtime PUBLIC gabbro_base gabbro_emu gabbro_object
                                     PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
