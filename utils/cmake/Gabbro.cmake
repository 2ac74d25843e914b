# Flags and dependencies that every folder shares.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2") # Assertions stay on.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
include_directories(SYSTEM ${GABBRO_LLVM_DIR}/include)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;-Wmissing-prototypes;-Werror>"
  "$<$<COMPILE_LANGUAGE:C>:-Wno-missing-field-initializers>")
add_link_options(-fuse-ld=lld)

# Only the C is instrumented: the C++ inlines LLVM's allocators, and must agree with the libraries.
option(GABBRO_SANITIZE "Build the C code with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(GABBRO_SANITIZE)
  set(GABBRO_SANITIZE_FLAGS -fsanitize=address,undefined -fno-sanitize-recover=all)
  set(CMAKE_C_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer")
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:${GABBRO_SANITIZE_FLAGS}>")
  add_link_options(${GABBRO_SANITIZE_FLAGS})
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)

# gabbro_add_tool(<name> <source>...): the program. In a static build its code goes into
# libgabbro.so, so that LLVM is there once, and SharedLibraries.cmake adds a launcher.
function(gabbro_add_tool name)
  if(GABBRO_STATIC_LLVM)
    add_library(${name} STATIC ${ARGN})
    file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  else()
    add_executable(${name} ${ARGN})
  endif()
endfunction()
