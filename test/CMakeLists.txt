# lit runs every test: the .test, .mlir and .py files of this tree, and the C unit tests.
set(ROCMLIR_GEN_FLAGS "" CACHE STRING
    "Flags that the end-to-end tests add to each problem, such as -mfma=off -wmma=off")
set(GABBRO_LIT_FLAGS "-sv" CACHE STRING "Flags for lit")
set(GABBRO_VENV ${PROJECT_BINARY_DIR}/venv CACHE PATH "Where to look first for a Python with NumPy")
find_program(GABBRO_LIT NAMES lit llvm-lit HINTS ${GABBRO_LLVM_DIR}/bin ${GABBRO_VENV}/bin)
find_library(CMOCKA_LIBRARY cmocka)
if(NOT GABBRO_LIT OR NOT CMOCKA_LIBRARY)
  message(STATUS "No tests: they need lit and cmocka, which utils/check installs")
  return()
endif()

set(test_build_dir ${CMAKE_CURRENT_BINARY_DIR})
file(REMOVE_RECURSE ${test_build_dir}/unit)

# gabbro_test_program(<name> SOURCES <file>... [LIBRARIES <library>...])
# A program that RUN lines can call by its name.
function(gabbro_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${test_build_dir}/bin)
endfunction()

# gabbro_unit_test(<name> SOURCES <file>... [LIBRARIES <library>...] [REQUIRES <lit feature>...]
#                  [ARGUMENTS <argument>...])
# A cmocka program that is one lit test. lit's substitutions, such as %t, apply to the arguments.
function(gabbro_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;REQUIRES;ARGUMENTS")
  gabbro_test_program(${name} SOURCES ${arg_SOURCES} LIBRARIES ${arg_LIBRARIES} ${CMOCKA_LIBRARY})
  list(JOIN arg_ARGUMENTS " " arguments)
  set(script "RUN: ${name} ${arguments}\n")
  foreach(feature ${arg_REQUIRES})
    string(APPEND script "REQUIRES: ${feature}\n")
  endforeach()
  file(WRITE ${test_build_dir}/unit/${name}.test "${script}")
endfunction()

# Every folder below with a CMakeLists.txt, at any depth. They add no folders themselves.
file(GLOB_RECURSE lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  if(folder)
    add_subdirectory(${folder} EXCLUDE_FROM_ALL)
  endif()
endforeach()

function(configure_suite name source_root site_dir)
  configure_file(lit.site.cfg.py.in ${site_dir}/lit.site.cfg.py @ONLY)
endfunction()
configure_suite(gabbro ${CMAKE_CURRENT_SOURCE_DIR} ${test_build_dir})
configure_suite(gabbro-unit ${test_build_dir}/unit ${test_build_dir}/unit)

# Makes `target` depend on every target of `folder` and of the folders below it.
function(depend_on_folder target folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  list(REMOVE_ITEM targets ${target})
  if(targets)
    add_dependencies(${target} ${targets})
  endif()
  foreach(child ${children})
    depend_on_folder(${target} ${child})
  endforeach()
endfunction()
add_custom_target(check-rocmlir-build-only)
depend_on_folder(check-rocmlir-build-only ${PROJECT_SOURCE_DIR})

separate_arguments(lit_flags UNIX_COMMAND "${GABBRO_LIT_FLAGS}")
add_custom_target(check-rocmlir
  COMMAND ${GABBRO_LIT} ${lit_flags} ${test_build_dir} ${test_build_dir}/unit
  DEPENDS check-rocmlir-build-only
  USES_TERMINAL VERBATIM)
