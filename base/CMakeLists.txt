add_library(gabbro_base STATIC error.c types.c)
