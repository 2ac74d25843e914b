add_library(mock_cuda MODULE mock_cuda.c)
target_link_options(mock_cuda PRIVATE LINKER:-soname=libcuda.so.1)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${test_build_dir}/mock-cuda)

set(code ${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx)
add_custom_command(OUTPUT ${code} DEPENDS Inputs/kernels.c VERBATIM
  COMMAND ${GABBRO_LLVM_DIR}/bin/clang --target=nvptx64-nvidia-cuda -march=sm_90a -nogpulib
          --cuda-path=none --cuda-feature=+ptx80 -O2 -S ${CMAKE_CURRENT_SOURCE_DIR}/Inputs/kernels.c
          -o ${code})
gabbro_test_program(cuda_test SOURCES cuda_test.c ${code} LIBRARIES gabbro_runtime ${CMOCKA_LIBRARY})
target_compile_definitions(cuda_test PRIVATE KERNELS_CODE="${code}"
                           KERNELS_MANIFEST="${CMAKE_CURRENT_SOURCE_DIR}/Inputs/kernels.json")
