set(code_objects)
foreach(version 4 5 6)
  add_custom_command(OUTPUT loops${version}.hsaco DEPENDS Inputs/loops.c VERBATIM
    COMMAND ${GABBRO_LLVM_DIR}/bin/clang --target=amdgcn-amd-amdhsa -mcpu=gfx942:sramecc+:xnack-
            -mcode-object-version=${version} -nogpulib -O2
            ${CMAKE_CURRENT_SOURCE_DIR}/Inputs/loops.c -o loops${version}.hsaco)
  list(APPEND code_objects loops${version}.hsaco)
endforeach()

gabbro_unit_test(object_test SOURCES object_test.c ${code_objects} LIBRARIES gabbro_object)
target_compile_definitions(object_test PRIVATE CODE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
