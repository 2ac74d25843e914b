add_library(gabbro_base STATIC error.c numbers.c target_id.c types.c)
