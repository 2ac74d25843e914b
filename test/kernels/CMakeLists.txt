gabbro_unit_test(api_test SOURCES api_test.c LIBRARIES gabbro_compiler gabbro_runtime)
