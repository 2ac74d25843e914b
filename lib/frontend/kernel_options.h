// kernel_options.h: a kernel's GabbroOptions, which its `gabbro.kernel` attribute holds.
#ifndef GABBRO_LIB_FRONTEND_KERNEL_OPTIONS_H
#define GABBRO_LIB_FRONTEND_KERNEL_OPTIONS_H

#include "gabbro/compiler.h"

#include <mlir-c/IR.h>

// Whether the op is a kernel function, at any level, or the declaration that one has become.
bool is_kernel(MlirOperation op);

// The strings in `out_options` live as long as the context. An unknown or ill-typed key is an
// error.
bool kernel_read_options(MlirOperation kernel, GabbroOptions *out_options, GabbroError *error);

// Records the fields of `options` that are set, on one kernel or on every kernel of a module.
void kernel_set_options(MlirOperation kernel, const GabbroOptions *options);
void kernel_override_options(MlirModule module, const GabbroOptions *options);

#endif
