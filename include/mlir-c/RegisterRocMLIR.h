// RegisterRocMLIR.h: set-up for the rocMLIR-compatible API. docs/embedding.md has the call order.
#ifndef MLIR_C_REGISTER_ROCMLIR_H
#define MLIR_C_REGISTER_ROCMLIR_H

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

// Adds the dialects that a module is built in. The pipelines load the others when they need them.
void mlirRegisterRocMLIRDialects(MlirDialectRegistry registry);

// Process-wide set-up. It may be called again, and from any thread.
void mlirRegisterRocMLIRPasses(void);

#ifdef __cplusplus
}
#endif
#endif
