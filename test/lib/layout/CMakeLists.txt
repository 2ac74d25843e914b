gabbro_unit_test(layout_test SOURCES layout_test.c LIBRARIES gabbro_lib)
