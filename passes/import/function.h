// function.h: turning a function on tensors into a kernel, whichever dialect its body is in.
#ifndef GABBRO_PASSES_IMPORT_FUNCTION_H
#define GABBRO_PASSES_IMPORT_FUNCTION_H

#include "lib/ir/builder.h"

// rocMLIR's attribute `rock.NAME`, or its older `NAME`.
MlirAttribute import_rock_attr(MlirOperation function, const char *name);

// Begins the kernel that is to replace `function`, with its name, its attributes, and the target
// that those give. `buffers` are the arguments and then the results. The builder is before its
// return.
Builder import_begin(MlirOperation function, Types buffers);

// If `ok`, drops what the kernel does not use, verifies it, finds attention in it, and destroys
// `function`. On any failure it is the kernel that is destroyed.
bool import_end(MlirOperation function, const Builder *kernel, bool ok);

#endif
