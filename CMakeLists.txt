cmake_minimum_required(VERSION 3.20)
include(utils/cmake/Toolchain.cmake)
project(gabbro VERSION 0.1.0 LANGUAGES C CXX)
include(utils/cmake/Gabbro.cmake)

add_subdirectory(base)
add_subdirectory(runtime)
add_subdirectory(lib)
add_subdirectory(passes)
add_subdirectory(tools)
include(utils/cmake/SharedLibraries.cmake)
include(utils/cmake/Install.cmake)
add_subdirectory(test) # Last, because its targets depend on all the others.
