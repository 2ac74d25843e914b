// gemm.h: a GabbroGemm as a graph-level kernel.
#ifndef GABBRO_LIB_FRONTEND_GEMM_H
#define GABBRO_LIB_FRONTEND_GEMM_H

#include "gabbro/compiler.h"

#include <mlir-c/IR.h>

// Checks a caller's description and fills in its defaults.
bool gemm_complete(const GabbroGemm *given, GabbroGemm *out_gemm, GabbroError *error);

// Appends the kernel function of a completed description.
void gemm_build(const GabbroGemm *gemm, const GabbroEpilogue *epilogue, MlirModule module);

#endif
