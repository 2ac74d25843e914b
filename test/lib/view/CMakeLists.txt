gabbro_unit_test(cover_test SOURCES cover_test.c LIBRARIES gabbro_lib)
