#include "lib/index/index.h"

#include "base/util.h"

#include <assert.h>

// Far past any address, and small enough that two of them add without overflow.
static const int64_t saturated = INT64_C(1) << 61;

static int64_t saturate(int64_t x) { return max64(-saturated, min64(x, saturated)); }

static int64_t times(int64_t x, int64_t y) {
  int64_t product;
  if (__builtin_mul_overflow(x, y, &product))
    return (x < 0) == (y < 0) ? saturated : -saturated;
  return saturate(product);
}

static int64_t floor_div(int64_t x, int64_t n) { return x / n - (x % n < 0); }
static int64_t floor_mod(int64_t x, int64_t n) { return x - floor_div(x, n) * n; }

static Range range_times(Range x, Range y) {
  int64_t a = times(x.low, y.low), b = times(x.low, y.high);
  int64_t c = times(x.high, y.low), d = times(x.high, y.high);
  return (Range){min64(min64(a, b), min64(c, d)), max64(max64(a, b), max64(c, d))};
}

static Range range_plus_term(Range sum, Term term) {
  Range range = range_times(term.factor->range, (Range){term.scale, term.scale});
  return (Range){saturate(sum.low + range.low), saturate(sum.high + range.high)};
}

static int64_t term_multiple(Term term) {
  return times(max64(term.scale, -term.scale), term.factor->multiple);
}

static Index *allocate(Arena *arena, int64_t constant, int capacity) {
  Index *x = arena_allocate(arena, sizeof *x + (size_t)capacity * sizeof(Term));
  x->constant = constant;
  return x;
}

static const Index *from_term(Arena *arena, Term term) {
  Index *x = allocate(arena, 0, 1);
  x->terms[x->count++] = term;
  return x;
}

static const Index *from_factor(Arena *arena, Factor factor) {
  factor.range.low = -floor_div(-factor.range.low, factor.multiple) * factor.multiple;
  factor.range.high = floor_div(factor.range.high, factor.multiple) * factor.multiple;
  if (factor.range.low == factor.range.high)
    return index_constant(arena, factor.range.low);
  Factor *copy = ARENA_NEW(arena, Factor, 1);
  *copy = factor;
  return from_term(arena, (Term){1, copy});
}

const Index *index_constant(Arena *arena, int64_t value) { return allocate(arena, value, 0); }

const Index *index_variable(Arena *arena, MlirValue value, Range range, int64_t multiple,
                            bool per_lane) {
  return from_factor(arena, (Factor){FACTOR_VARIABLE, value, .range = range,
                                     .multiple = max64(multiple, 1), .per_lane = per_lane});
}

static bool factor_equal(const Factor *f, const Factor *g) {
  if (f == g || f->kind != g->kind)
    return f == g;
  if (f->kind == FACTOR_VARIABLE)
    return !mlirValueIsNull(f->value) && f->value.ptr == g->value.ptr;
  return index_equal(f->x, g->x) && index_equal(f->y, g->y);
}

static int find_term(const Index *x, const Factor *factor) {
  for (int i = 0; i < x->count; i++)
    if (factor_equal(x->terms[i].factor, factor))
      return i;
  return -1;
}

bool index_equal(const Index *x, const Index *y) {
  return x->constant == y->constant && index_equal_terms(x, y);
}

bool index_equal_terms(const Index *x, const Index *y) {
  bool equal = x->count == y->count;
  for (int i = 0; equal && i < x->count; i++) {
    int j = find_term(y, x->terms[i].factor);
    equal = j >= 0 && y->terms[j].scale == x->terms[i].scale;
  }
  return equal;
}

// x + n * y
static const Index *add_scaled(Arena *arena, const Index *x, int64_t n, const Index *y) {
  Index *sum = allocate(arena, saturate(x->constant + times(n, y->constant)), x->count + y->count);
  for (int i = 0; i < x->count; i++) {
    Term term = x->terms[i];
    int j = find_term(y, term.factor);
    term.scale = saturate(term.scale + (j < 0 ? 0 : times(n, y->terms[j].scale)));
    if (term.scale != 0)
      sum->terms[sum->count++] = term;
  }
  for (int j = 0; n != 0 && j < y->count; j++)
    if (find_term(x, y->terms[j].factor) < 0)
      sum->terms[sum->count++] = (Term){times(n, y->terms[j].scale), y->terms[j].factor};
  return sum;
}

const Index *index_add(Arena *arena, const Index *x, const Index *y) {
  return add_scaled(arena, x, 1, y);
}

const Index *index_sub(Arena *arena, const Index *x, const Index *y) {
  return add_scaled(arena, x, -1, y);
}

const Index *index_offset(Arena *arena, const Index *x, int64_t n) {
  return n == 0 ? x : index_add(arena, x, &(Index){n, 0});
}

const Index *index_scale(Arena *arena, const Index *x, int64_t n) {
  return n == 1 ? x : add_scaled(arena, &(Index){0, 0}, n, x);
}

static const Index *product(Arena *arena, const Factor *f, const Factor *g) {
  return from_factor(arena, (Factor){FACTOR_PRODUCT, .x = from_term(arena, (Term){1, f}),
                                     .y = from_term(arena, (Term){1, g}),
                                     .range = range_times(f->range, g->range),
                                     .multiple = times(f->multiple, g->multiple),
                                     .per_lane = f->per_lane || g->per_lane});
}

const Index *index_mul(Arena *arena, const Index *x, const Index *y) {
  const Index *sum = index_scale(arena, y, x->constant);
  for (int i = 0; i < x->count; i++) {
    Term term = x->terms[i];
    sum = add_scaled(arena, sum, y->constant, from_term(arena, term));
    for (int j = 0; j < y->count; j++)
      sum = add_scaled(arena, sum, times(term.scale, y->terms[j].scale),
                       product(arena, term.factor, y->terms[j].factor));
  }
  return sum;
}

// The largest multiple of `n` that is at most `x`, if dropping terms gives it; otherwise NULL.
static const Index *round_down(Arena *arena, const Index *x, int64_t n) {
  Index *kept = allocate(arena, 0, x->count);
  Range rest = {x->constant, x->constant};
  for (int i = 0; i < x->count; i++) {
    if (term_multiple(x->terms[i]) % n == 0)
      kept->terms[kept->count++] = x->terms[i];
    else
      rest = range_plus_term(rest, x->terms[i]);
  }
  kept->constant = floor_div(rest.low, n) * n;
  return floor_div(rest.low, n) == floor_div(rest.high, n) ? kept : NULL;
}

// Rounds `x` down to a multiple of whichever divisor of `n` drops the most terms. 0 has every
// divisor.
static const Index *coarsen(Arena *arena, const Index *x, int64_t n) {
  const Index *best = x;
  for (int i = -1; i < x->count; i++) {
    int64_t unit = n;
    for (int j = 0; i >= 0 && j < x->count; j++)
      if (term_multiple(x->terms[j]) >= term_multiple(x->terms[i]))
        unit = gcd64(unit, term_multiple(x->terms[j]));
    const Index *rounded = unit > 1 ? round_down(arena, x, unit) : NULL;
    if (rounded && rounded->count <= best->count)
      best = rounded;
  }
  return best;
}

const Index *index_sign(Arena *arena, const Index *x) {
  Range range = index_range(x);
  if (range.low >= 0 || range.high < 0)
    return index_constant(arena, range.low >= 0 ? 0 : -1);
  return coarsen(arena, x, 0);
}

// Splits `x` into n * *out_whole + the result, which is never negative.
static const Index *split(Arena *arena, const Index *x, int64_t n, const Index **out_whole) {
  Index *whole = allocate(arena, 0, x->count), *rest = allocate(arena, x->constant, x->count);
  for (int i = 0; i < x->count; i++) {
    Term term = x->terms[i];
    if (term.scale % n == 0)
      whole->terms[whole->count++] = (Term){term.scale / n, term.factor};
    else
      rest->terms[rest->count++] = term;
  }
  whole->constant = floor_div(index_range(rest).low, n);
  rest->constant -= whole->constant * n;
  *out_whole = whole;
  return rest;
}

const Index *index_div(Arena *arena, const Index *x, int64_t n) {
  assert(n > 0);
  const Index *whole, *rest = split(arena, coarsen(arena, x, n), n, &whole);
  int64_t multiple = index_multiple(rest);
  Factor quotient = {FACTOR_QUOTIENT,
                     .x = rest,
                     .y = index_constant(arena, n),
                     .range = {0, index_range(rest).high / n},
                     .multiple = multiple && multiple % n == 0 ? multiple / n : 1,
                     .per_lane = index_is_per_lane(rest)};
  return index_add(arena, whole, from_factor(arena, quotient));
}

const Index *index_mod(Arena *arena, const Index *x, int64_t n) {
  assert(n > 0);
  const Index *coarse = coarsen(arena, x, n), *whole, *rest = split(arena, coarse, n, &whole);
  if (index_range(rest).high >= n)
    rest =
        from_factor(arena, (Factor){FACTOR_REMAINDER, .x = rest, .y = index_constant(arena, n),
                                    .range = {0, n - 1}, .multiple = gcd64(index_multiple(rest), n),
                                    .per_lane = index_is_per_lane(rest)});
  return index_add(arena, rest, index_sub(arena, x, coarse));
}

const Index *index_part(Arena *arena, const Index *x, bool per_lane) {
  Index *part = allocate(arena, 0, x->count);
  for (int i = 0; i < x->count; i++)
    if (x->terms[i].factor->per_lane == per_lane)
      part->terms[part->count++] = x->terms[i];
  return part;
}

static bool depends_on(const Factor *factor, MlirBlock block) {
  MlirValue value = factor->value;
  if (factor->kind == FACTOR_VARIABLE)
    return value.ptr && !factor->per_lane &&
           mlirBlockEqual(block, mlirValueIsABlockArgument(value)
                                     ? mlirBlockArgumentGetOwner(value)
                                     : mlirOperationGetBlock(mlirOpResultGetOwner(value)));
  bool depends = false;
  for (int i = 0; !depends && i < factor->x->count + factor->y->count; i++)
    depends = depends_on(i < factor->x->count ? factor->x->terms[i].factor
                                              : factor->y->terms[i - factor->x->count].factor,
                         block);
  return depends;
}

const Index *index_part_in(Arena *arena, const Index *x, MlirBlock block) {
  Index *part = allocate(arena, 0, x->count);
  for (int i = 0; block.ptr && i < x->count; i++)
    if (depends_on(x->terms[i].factor, block))
      part->terms[part->count++] = x->terms[i];
  return part;
}

bool index_is_per_lane(const Index *x) {
  for (int i = 0; i < x->count; i++)
    if (x->terms[i].factor->per_lane)
      return true;
  return false;
}

Range index_range(const Index *x) {
  Range range = {x->constant, x->constant};
  for (int i = 0; i < x->count; i++)
    range = range_plus_term(range, x->terms[i]);
  return range;
}

int64_t index_multiple(const Index *x) {
  int64_t multiple = gcd64(x->constant, 0);
  for (int i = 0; i < x->count; i++)
    multiple = gcd64(multiple, term_multiple(x->terms[i]));
  return multiple;
}

int64_t index_evaluate(const Index *x, int64_t (*variable)(const Factor *factor, void *user),
                       void *user) {
  int64_t sum = x->constant;
  for (int i = 0; i < x->count; i++) {
    const Factor *factor = x->terms[i].factor;
    int64_t value;
    if (factor->kind == FACTOR_VARIABLE) {
      value = variable(factor, user);
    } else {
      int64_t left = index_evaluate(factor->x, variable, user);
      int64_t right = index_evaluate(factor->y, variable, user);
      value = factor->kind == FACTOR_PRODUCT    ? times(left, right)
              : factor->kind == FACTOR_QUOTIENT ? floor_div(left, right)
                                                : floor_mod(left, right);
    }
    sum = saturate(sum + times(x->terms[i].scale, value));
  }
  return sum;
}

const Index *index_below(Arena *arena, int64_t end) {
  return end == 1 ? index_constant(arena, 0)
                  : index_variable(arena, (MlirValue){NULL}, (Range){0, end - 1}, 1, false);
}
