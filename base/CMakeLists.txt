add_library(gabbro_base STATIC error.c manifest_read.c manifest_write.c plan.c numbers.c parallel.c target_id.c tensor_map.c types.c)
target_link_libraries(gabbro_base PUBLIC ${JANSSON_LIBRARY} m)
