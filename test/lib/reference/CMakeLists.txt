gabbro_test_program(reference-dump SOURCES Inputs/dump.c LIBRARIES gabbro_reference)
