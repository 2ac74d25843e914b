add_library(gabbro_reference STATIC
  block_product.c compute.c conv.c definitions.c import.c region.c sums.c)
target_link_libraries(gabbro_reference PUBLIC gabbro_lib)
