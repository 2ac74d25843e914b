// analysis.h: the Index that tile-level IR computes.
#ifndef GABBRO_LIB_INDEX_ANALYSIS_H
#define GABBRO_LIB_INDEX_ANALYSIS_H

#include "lib/index/index.h"

#include <mlir-c/AffineExpr.h>

// Looks through the arithmetic that defines an i32. What it cannot look through is a variable, with
// the range of a loop counter, a workgroup's number or a size argument where it is one.
const Index *index_of_value(Arena *arena, MlirValue value);

// `operands` holds the expression's `rank` dimensions and then its symbols.
const Index *index_of_affine(Arena *arena, MlirAffineExpr expression, const Index *const *operands,
                             int rank);

// The most workgroups that a tile.launch can have.
int64_t launch_max_grid(MlirOperation launch);

#endif
