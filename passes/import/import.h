// import.h: the passes that come before the graph is lowered. Each is called on every function of
// a module, leaves alone one that is not its own, and reports failure as a diagnostic.
#ifndef GABBRO_PASSES_IMPORT_IMPORT_H
#define GABBRO_PASSES_IMPORT_IMPORT_H

#include "lib/ir/arena.h"

#include <mlir-c/IR.h>

bool import_migraphx_pass(MlirOperation function, Arena *arena);
bool import_tosa_pass(MlirOperation function, Arena *arena);

#endif
