// graph.h: building graph-level kernels.
#ifndef GABBRO_LIB_FRONTEND_GRAPH_H
#define GABBRO_LIB_FRONTEND_GRAPH_H

#include "lib/ir/builder.h"

// Appends a kernel function with named arguments, and returns a builder before its return.
Builder graph_kernel(MlirModule module, const char *name, Types arguments,
                     const char *const *argument_names);

MlirValue graph_read(Builder *b, MlirValue buffer, Values sizes);
void graph_write(Builder *b, MlirValue value, MlirValue buffer, Values sizes);
MlirValue graph_transpose(Builder *b, MlirValue source, const int64_t *permutation);
MlirValue graph_gemm(Builder *b, MlirValue x, MlirValue y);

// A map that converts each element, in the "graph" or the "tile" dialect; `source` itself if it has
// the type. Floats round to nearest even and integers wrap.
MlirValue map_convert(Builder *b, const char *dialect, MlirValue source, GabbroType type);

// A tile.map that adds two tiles.
MlirValue tile_add(Builder *b, MlirValue x, MlirValue y);

#endif
