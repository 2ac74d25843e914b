// attention.h: a GabbroAttention as a graph-level kernel.
#ifndef GABBRO_LIB_FRONTEND_ATTENTION_H
#define GABBRO_LIB_FRONTEND_ATTENTION_H

#include "gabbro/compiler.h"

#include <mlir-c/IR.h>

// Checks a caller's description and fills in its defaults. Messages name what is at fault by its
// command-line flag.
bool attention_complete(const GabbroAttention *given, GabbroAttention *out_attention,
                        GabbroError *error);

// Appends the kernel function of a completed description.
void attention_build(const GabbroAttention *attention, MlirModule module);

#endif
