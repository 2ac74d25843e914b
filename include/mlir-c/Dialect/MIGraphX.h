// MIGraphX.h: the migraphx dialect's type, and compiling a module of one function in that dialect.
#ifndef MLIR_C_DIALECT_MIGRAPHX_H
#define MLIR_C_DIALECT_MIGRAPHX_H

#include <mlir-c/IR.h>
#include <mlir-c/Pass.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MLIR_MIGRAPHX_DIALECT_API_VERSION 5

typedef struct MlirMIGraphXBackendOptions {
  const char *arch;       // An AMD target id, such as "gfx942:sramecc+:xnack-".
  const char *perfConfig; // A tuning string. NULL or "": the module's own, or else the best guess.
  int optLevel;           // From 0 to 3.
} MlirMIGraphXBackendOptions;

// !migraphx.shaped, in the element type's context. Strides are in elements.
MlirType rocmlirMIXRShapedTypeGet(intptr_t rank, const int64_t *shape, const int64_t *strides,
                                  MlirType elementType);
// The tensor type with the same lengths and element type; null if `type` is not a shaped type.
MlirType rocmlirMIXRShapedTypeAsTensor(MlirType type);

// These fill a pass manager, which then changes a module in place. A run that fails emits a
// diagnostic. If the options are null or bad, the second returns false and its run fails too.
void mlirMIGraphXAddHighLevelPipeline(MlirPassManager pm);
bool mlirMIGraphXAddBackendPipeline(MlirPassManager pm, const MlirMIGraphXBackendOptions *opts);

// After the backend pipeline: writes the threads of a block, the number of blocks and the cluster
// size. All three are 0 if the module has not been compiled.
void mlirGetKernelAttrs(MlirModule module, uint32_t *attrs);

// Stores the code object's size if `size` is not NULL, and copies it if `bin` is not. False if
// there is none.
bool mlirGetBinary(MlirModule module, size_t *size, char *bin);

#ifdef __cplusplus
}
#endif
#endif
