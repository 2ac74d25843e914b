// epilogue.h: a GabbroEpilogue as part of a graph-level kernel.
#ifndef GABBRO_LIB_FRONTEND_EPILOGUE_H
#define GABBRO_LIB_FRONTEND_EPILOGUE_H

#include "gabbro/compiler.h"
#include "lib/ir/builder.h"

enum { MAX_EPILOGUE_ARGUMENTS = 2 };

// `result` is the type that the kernel writes.
bool epilogue_complete(const GabbroEpilogue *given, GabbroType result, GabbroEpilogue *out_epilogue,
                       GabbroError *error);

// Lists the arguments that it adds, and returns how many there are. `result` is the result's
// buffer.
int epilogue_arguments(const GabbroEpilogue *epilogue, MlirType bias, MlirType result,
                       MlirType *out_types, const char **out_names);

// The sums as the result's type. `addends` are tensors of that type, and of the sums' shape.
MlirValue epilogue_apply(Builder *b, const GabbroEpilogue *epilogue, MlirValue sums, Values addends,
                         GabbroType type);

#endif
