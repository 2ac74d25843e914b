add_library(gabbro_reference STATIC
  attention.c block_product.c compute.c conv.c definitions.c import.c inputs.c region.c softmax.c
  sums.c views.c)
target_link_libraries(gabbro_reference PUBLIC gabbro_lib)
