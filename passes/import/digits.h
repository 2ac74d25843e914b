// digits.h: how the offset in some tensor follows the batch, the query and the key of a score.
#ifndef GABBRO_PASSES_IMPORT_DIGITS_H
#define GABBRO_PASSES_IMPORT_DIGITS_H

#include "lib/frontend/tensor_ops.h"

typedef enum { SCORE_BATCH, SCORE_QUERY, SCORE_KEY, SCORE_RANK } ScoreAxis;

enum { MAX_DIGITS = 32 };

// It adds (coordinate / divisor % extent) * stride.
typedef struct {
  ScoreAxis axis;
  int64_t divisor, extent, stride;
} Digit;

typedef struct {
  int count;
  Digit items[MAX_DIGITS];
} Digits;

Digits digits_of_scores(Dims scores);

// From the result of a transpose or a repeat to its source, from that of a read to its buffer, and
// from that of an iota to its value. False if the dimensions do not fall between digits.
bool digits_pass_through(Digits *digits, MlirOperation op);

int64_t digits_offset(const Digits *digits, ScoreAxis axis, int64_t coordinate);
bool digits_depend_on(const Digits *digits, ScoreAxis axis);

#endif
