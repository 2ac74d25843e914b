# The client is built here too, for the sanitizers. utils/check-archive builds it outside the tree.
set(sources build.c client.c jobs.c launch.c main.c)
list(TRANSFORM sources PREPEND Inputs/client/)
gabbro_test_program(rocmlir_client SOURCES ${sources} LIBRARIES gabbro_compiler gabbro_runtime)
gabbro_test_program(rocmlir_probe SOURCES probe.c Inputs/client/jobs.c LIBRARIES gabbro_compiler)
