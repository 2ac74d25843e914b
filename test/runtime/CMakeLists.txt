set(code ${CMAKE_CURRENT_BINARY_DIR}/kernels.hsaco)
add_custom_command(OUTPUT ${code} DEPENDS Inputs/kernels.c VERBATIM
  COMMAND ${GABBRO_LLVM_DIR}/bin/clang --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O2
          ${CMAKE_CURRENT_SOURCE_DIR}/Inputs/kernels.c -o ${code})

add_library(runtime_fixture STATIC fixture.c ${code})
target_link_libraries(runtime_fixture PUBLIC gabbro_runtime ${CMOCKA_LIBRARY})
target_compile_definitions(runtime_fixture PRIVATE KERNELS_CODE="${code}"
                           KERNELS_MANIFEST="${CMAKE_CURRENT_SOURCE_DIR}/Inputs/kernels.json")

gabbro_test_program(conformance_test SOURCES conformance_test.c LIBRARIES runtime_fixture)
gabbro_unit_test(emulated_test SOURCES emulated_test.c LIBRARIES runtime_fixture)
