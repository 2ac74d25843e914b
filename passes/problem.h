// problem.h: a GabbroProblem as graph-level IR.
#ifndef GABBRO_PASSES_PROBLEM_H
#define GABBRO_PASSES_PROBLEM_H

#include "gabbro/compiler.h"

#include <mlir-c/IR.h>

// Builds the problem's module in `context`, with what `options` sets (it may be NULL) recorded on
// the kernel. The caller owns the module.
bool problem_build(const GabbroProblem *problem, const GabbroOptions *options, MlirContext context,
                   MlirModule *out_module, GabbroError *error);

#endif
