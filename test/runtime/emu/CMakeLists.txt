gabbro_test_program(emu_run SOURCES emu_run.c LIBRARIES gabbro_emu)
gabbro_unit_test(emu_memory_test SOURCES memory_test.c LIBRARIES gabbro_emu)
