# Finds LLVM 22 and picks its clang. Included before project().
set(GABBRO_LLVM_DIR "$ENV{GABBRO_LLVM_DIR}" CACHE PATH "The prefix of an LLVM and MLIR 22 install")
if(NOT GABBRO_LLVM_DIR)
  set(GABBRO_LLVM_DIR /usr/lib/llvm-22)
endif()
if(NOT EXISTS ${GABBRO_LLVM_DIR}/include/mlir-c/IR.h)
  message(FATAL_ERROR "No MLIR under ${GABBRO_LLVM_DIR}: run utils/quickstart, or set "
                      "GABBRO_LLVM_DIR to the prefix of an LLVM and MLIR 22 install.")
endif()
# MLIR derives trait ids from the compiler's spelling of type names, so the C++ must be built by the
# compiler that built MLIR.
if(NOT DEFINED CMAKE_CXX_COMPILER AND EXISTS ${GABBRO_LLVM_DIR}/bin/clang++)
  set(CMAKE_CXX_COMPILER ${GABBRO_LLVM_DIR}/bin/clang++)
endif()
if(NOT DEFINED CMAKE_C_COMPILER AND EXISTS ${GABBRO_LLVM_DIR}/bin/clang)
  set(CMAKE_C_COMPILER ${GABBRO_LLVM_DIR}/bin/clang)
endif()
