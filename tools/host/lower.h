// lower.h: the host pipeline, from host code and compiled kernels to the LLVM dialect.
#ifndef GABBRO_TOOLS_HOST_LOWER_H
#define GABBRO_TOOLS_HOST_LOWER_H

#include "passes/pipeline.h"

// Marks a graph-level function that the CPU reference computes.
#define HOST_REFERENCE_ATTRIBUTE "gabbro.reference"

// Gives each compiled kernel, and each function that the reference computes, a body that calls the
// runner, and converts the module to the LLVM dialect. A module without host code is left as it is.
// Of the options, `verify_passes` and `prepare` apply.
bool host_lower(MlirModule module, const PipelineOptions *options, GabbroError *error);

// Fails, naming an operation, unless the whole module is in the LLVM dialect.
bool host_check_lowered(MlirModule module, GabbroError *error);

#endif
