// problem.h: a GabbroProblem as graph-level IR.
#ifndef GABBRO_PASSES_PROBLEM_H
#define GABBRO_PASSES_PROBLEM_H

#include "gabbro/compiler.h"

#include <mlir-c/IR.h>

// Gives the argument of that name, in a problem made from a description, a `gabbro.example`: the
// data that the tools fill it with, repeated as often as it takes. The name must outlive the
// problem.
bool problem_add_example(GabbroProblem *problem, const char *argument, const int64_t *values,
                         int count, GabbroError *error);

// Builds the problem's module in `context`, with what `options` sets (it may be NULL) recorded on
// the kernel. The caller owns the module.
bool problem_build(const GabbroProblem *problem, const GabbroOptions *options, MlirContext context,
                   MlirModule *out_module, GabbroError *error);

#endif
