// softmax.h: the weights of one query's keys, and how far a kernel's results may be from those that
// they give. docs/verification.md derives the bounds.
#ifndef GABBRO_LIB_REFERENCE_SOFTMAX_H
#define GABBRO_LIB_REFERENCE_SOFTMAX_H

#include "lib/reference/node.h"

typedef struct {
  double value, error; // A kernel's number is within `error` of `value`.
} Estimate;

typedef struct {
  double maximum;    // Of the scaled scores: minus infinity if no key has weight, or NaN.
  Estimate total;    // Of the weights, the largest of which is 1.
  double least;      // No kernel's total is less.
  double sum_growth; // The relative error of a sum over the keys.
} Softmax;

// Turns `count` scaled scores into weights, which a kernel may round to `type`.
Softmax softmax_weigh(Estimate *keys, int64_t count, GabbroType type, bool flushes_subnormals);

ReferenceValue softmax_log_sum_exp(const Softmax *softmax);

// `sum` has the sum of each weight times its value, and that of the weight's error times the
// value's magnitude.
ReferenceValue softmax_average(const Softmax *softmax, Estimate sum);

#endif
