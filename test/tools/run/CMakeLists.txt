gabbro_unit_test(verify_test SOURCES verify_test.c LIBRARIES gabbro_verify)
gabbro_unit_test(test_data_test SOURCES data_test.c LIBRARIES gabbro_verify)
gabbro_unit_test(sample_test SOURCES sample_test.c LIBRARIES gabbro_verify)
