# What host code calls: objects for gabbro's own JIT, and a shared library for mlir-runner.
add_library(gabbro_runner_objects OBJECT call.c compare.c data.c session.c)
target_link_libraries(gabbro_runner_objects PUBLIC gabbro_reference gabbro_runtime)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_library(gabbro_runner SHARED)
target_link_libraries(gabbro_runner PRIVATE gabbro_runner_objects)
target_link_options(gabbro_runner PRIVATE LINKER:--version-script=${exports},--gc-sections)
set_target_properties(gabbro_runner PROPERTIES LINK_DEPENDS ${exports})
