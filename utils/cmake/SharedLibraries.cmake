# The shared libraries of the public API.

# lib<name>.so, which exports the functions that the HEADERS in include/gabbro declare and no others.
function(gabbro_shared_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LIBRARIES")
  foreach(header ${arg_HEADERS})
    set(path ${PROJECT_SOURCE_DIR}/include/gabbro/${header})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text)
    string(REGEX REPLACE "//[^\n]*" "" text "${text}")
    string(REGEX MATCHALL "gabbro_[a-z0-9_]+" found "${text}")
    list(APPEND functions ${found})
  endforeach()
  set(stem ${PROJECT_BINARY_DIR}/exports/${name})
  file(CONFIGURE OUTPUT ${stem}.map CONTENT "{ global: ${functions}; local: *; };\n")
  file(CONFIGURE OUTPUT ${stem}.c CONTENT "// All the code comes from static libraries.\n")
  list(TRANSFORM functions PREPEND LINKER:--undefined=)

  add_library(${name}-shared SHARED ${stem}.c)
  target_link_libraries(${name}-shared PRIVATE ${arg_LIBRARIES})
  target_link_options(${name}-shared PRIVATE ${functions}
                      LINKER:--version-script=${stem}.map,--no-undefined-version)
  if(NOT GABBRO_SANITIZE) # The sanitizers' own functions come from the program.
    target_link_options(${name}-shared PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(${name}-shared PROPERTIES OUTPUT_NAME ${name} LINK_DEPENDS ${stem}.map
                        SOVERSION ${PROJECT_VERSION_MAJOR})
endfunction()

gabbro_shared_library(gabbro-runtime HEADERS types.h plan.h runtime.h LIBRARIES gabbro_runtime)
gabbro_shared_library(gabbro HEADERS types.h plan.h runtime.h compiler.h
                      LIBRARIES gabbro_compiler gabbro_runtime)
