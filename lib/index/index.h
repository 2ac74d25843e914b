// index.h: symbolic integers, for reasoning about addresses before they are emitted.
//
// An Index is a constant plus multiples of factors, each of which has a known range and divisor.
// With step in [0, 11] and lane in [0, 63],
//
//   (64 * step + lane) floordiv 128    simplifies to    step floordiv 2
//   767 - 64 * step - lane >= 0        is always true
//
// That is how masks disappear, vector widths are found, and an address splits into a part for the
// lane and a part for the wave. Indices are immutable and belong to the arena that made them.
#ifndef GABBRO_LIB_INDEX_INDEX_H
#define GABBRO_LIB_INDEX_INDEX_H

#include "lib/ir/arena.h"

#include <mlir-c/IR.h>

typedef struct Index Index;

typedef struct {
  int64_t low, high; // Inclusive. They saturate.
} Range;

static inline bool range_fits_i32(Range range) {
  return range.low >= INT32_MIN && range.high <= INT32_MAX;
}

typedef enum { FACTOR_VARIABLE, FACTOR_PRODUCT, FACTOR_QUOTIENT, FACTOR_REMAINDER } FactorKind;

typedef struct {
  FactorKind kind;
  MlirValue value;    // A variable's i32. A variable without one is equal only to itself.
  const Index *x, *y; // The operands of the other kinds. A divisor is a positive constant.
  Range range;
  int64_t multiple; // It divides every value of the factor.
  bool per_lane;    // Otherwise a whole wave has one value.
} Factor;

typedef struct {
  int64_t scale;
  const Factor *factor;
} Term;

struct Index {
  int64_t constant;
  int count;
  Term terms[];
};

const Index *index_constant(Arena *arena, int64_t value);
const Index *index_variable(Arena *arena, MlirValue value, Range range, int64_t multiple,
                            bool per_lane);

// A new variable from 0 to below `end`, or 0 itself if that is all.
const Index *index_below(Arena *arena, int64_t end);

const Index *index_add(Arena *arena, const Index *x, const Index *y);
const Index *index_sub(Arena *arena, const Index *x, const Index *y);
const Index *index_mul(Arena *arena, const Index *x, const Index *y);
const Index *index_offset(Arena *arena, const Index *x, int64_t n);
const Index *index_scale(Arena *arena, const Index *x, int64_t n);
const Index *index_div(Arena *arena, const Index *x, int64_t n); // Rounds down.
const Index *index_mod(Arena *arena, const Index *x, int64_t n); // From 0 to n - 1.

// An index that is negative exactly where `x` is, without the terms too small to decide that.
const Index *index_sign(Arena *arena, const Index *x);

// The terms that vary by lane, or those that do not. Neither has the constant.
const Index *index_part(Arena *arena, const Index *x, bool per_lane);

// The terms that depend on a value which the block defines: none, if that is null.
const Index *index_part_in(Arena *arena, const Index *x, MlirBlock block);

bool index_equal(const Index *x, const Index *y);
bool index_equal_terms(const Index *x, const Index *y); // Their constants may differ.
bool index_is_per_lane(const Index *x);
Range index_range(const Index *x);
int64_t index_multiple(const Index *x); // 0 for the constant 0.

// The value of `x` when each variable has the value that `variable` gives it.
int64_t index_evaluate(const Index *x, int64_t (*variable)(const Factor *factor, void *user),
                       void *user);

#endif
