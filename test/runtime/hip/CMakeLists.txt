# %mock_rocm/5 and %mock_rocm/6 are laid out as ROCm installs.
foreach(version 5 6)
  add_library(mock_hip${version} MODULE mock_hip.c)
  target_compile_definitions(mock_hip${version} PRIVATE MOCK_ROCM=${version})
  target_link_libraries(mock_hip${version} PRIVATE gabbro_emu gabbro_object)
  target_link_options(mock_hip${version} PRIVATE LINKER:--exclude-libs=ALL
                      LINKER:-soname=libamdhip64.so.${version})
  set_target_properties(mock_hip${version} PROPERTIES OUTPUT_NAME amdhip64 SUFFIX .so.${version}
                        LIBRARY_OUTPUT_DIRECTORY ${test_build_dir}/mock-rocm/${version}/lib)
endforeach()

gabbro_test_program(hip_test SOURCES hip_test.c LIBRARIES runtime_fixture)
