// sums.h: many sums of products at once, each with the bounds of its error.
#ifndef GABBRO_LIB_REFERENCE_SUMS_H
#define GABBRO_LIB_REFERENCE_SUMS_H

#include "lib/reference/node.h"

// In term k of sum i, this factor is the element of `node` at starts[i] + k * step. Sums with the
// same start share the work of computing that line of elements.
typedef struct {
  const Node *node;
  const int64_t *starts;
  int64_t step;
} Factor;

typedef struct {
  GabbroType type; // What a kernel accumulates in, in any order. An integer type wraps.
  int64_t length;
  Factor factors[2];
  bool tf32; // A kernel may round or truncate each f32 factor to TF32_PRECISION bits first.
} Sums;

bool sums_compute(const Sums *sums, const ReferenceCall *call, size_t count,
                  ReferenceValue *out_elements, GabbroError *error);

#endif
