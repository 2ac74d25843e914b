gabbro_unit_test(index_test SOURCES index_test.c LIBRARIES gabbro_lib)
