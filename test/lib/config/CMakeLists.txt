gabbro_unit_test(config_test SOURCES config_test.c LIBRARIES gabbro_lib)
