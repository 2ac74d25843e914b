# Test data, buffers and verification, which need nothing of the command line.
add_library(gabbro_verify STATIC buffers.c comparison.c data.c sample.c verify.c)
target_link_libraries(gabbro_verify PUBLIC gabbro_compiler gabbro_reference gabbro_runtime)

target_sources(gabbro PRIVATE command.c npy.c stats.c trial.c)
target_link_libraries(gabbro PRIVATE gabbro_verify)
