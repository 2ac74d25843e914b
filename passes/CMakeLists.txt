add_library(gabbro_compiler STATIC
  problem.c
)
target_link_libraries(gabbro_compiler PUBLIC gabbro_lib)
