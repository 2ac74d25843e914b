// graph.h: building graph-level kernels.
#ifndef GABBRO_LIB_FRONTEND_GRAPH_H
#define GABBRO_LIB_FRONTEND_GRAPH_H

#include "lib/ir/builder.h"

// Appends a kernel function with named arguments, and returns a builder before its return.
Builder graph_kernel(MlirModule module, const char *name, Types arguments,
                     const char *const *argument_names);

MlirType graph_buffer_type(MlirContext context, GabbroType element, const int64_t *shape, int rank);
// A buffer [batch,rows,columns], or [batch,columns,rows] if it is transposed.
MlirType graph_matrices_type(MlirContext context, GabbroType element, int64_t batch, int64_t rows,
                             int64_t columns, bool transposed);
MlirType graph_tensor_type(MlirContext context, GabbroType element, const int64_t *shape, int rank);

MlirValue graph_read(Builder *b, MlirValue buffer, Values sizes);
void graph_write(Builder *b, MlirValue value, MlirValue buffer, Values sizes);
MlirValue graph_transpose(Builder *b, MlirValue source, const int64_t *permutation);
MlirValue graph_transpose_if(Builder *b, MlirValue matrices, bool transposed);
MlirValue graph_repeat(Builder *b, MlirValue source,
                       const int64_t *factors); // `source` if all are 1.
MlirValue graph_gemm(Builder *b, MlirValue x, MlirValue y);

// A graph.map whose region is begun; the caller ends `*out_body` with graph_yield().
MlirValue graph_map(Builder *b, Values inputs, GabbroType type, Builder *out_body);
void graph_yield(Builder *body, MlirValue element);

// One element as another type; `element` itself if it has that type.
MlirValue element_convert(Builder *b, MlirValue element, GabbroType type);

// A map that converts each element, in the "graph" or the "tile" dialect; `source` itself if it has
// the type. Floats round to nearest even and integers wrap.
MlirValue map_convert(Builder *b, const char *dialect, MlirValue source, GabbroType type);

// A tile.map that adds two tiles.
MlirValue tile_add(Builder *b, MlirValue x, MlirValue y);

#endif
