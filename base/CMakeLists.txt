add_library(gabbro_base STATIC error.c target_id.c types.c)
