// The distinct lines of each factor are numbered and taken in groups of BLOCK_EDGE. A group of one
// factor and a group of the other make a block of sums, and only the blocks that were asked for are
// computed, a stretch of terms at a time.
#include "lib/reference/sums.h"

#include "base/error.h"
#include "base/util.h"
#include "lib/reference/block_product.h"
#include "lib/reference/numbering.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_DEPTH = 8, MAX_DEPTH = 128, PANEL_BUDGET = 1 << 20 }; // In elements.

// A factor that is made from sums is asked for this many groups at once, which then share theirs.
enum { SHARING_GROUPS = 32 };

static const uint32_t tf32_lost_bits = (1U << (FLT_MANT_DIG - TF32_PRECISION)) - 1;

// What is multiplied: the elements, their magnitudes, and the most that those could be in a kernel.
enum { VALUE, MAGNITUDE, REACH, PLANE_COUNT };

typedef struct {
  Numbering lines;
  size_t group_count;
  int span;       // The lines that are computed at once: whole groups.
  double *panels; // The current stretch: [plane][group][term][line of the group].
  // For each line, a power of two that divides every element; 0 if some element is uncertain,
  // and negative if one is without bounds.
  double *quanta;
} Side;

typedef struct {
  const Sums *sums;
  const ReferenceCall *call;
  Side sides[2];
  Numbering
      blocks; // A key has the first side's group in its high half, and the second's in its low.
  int depth;  // Of a stretch.
  bool is_uncertain; // Some element so far has had an error of its own.
  double (*totals)[PLANE_COUNT][BLOCK_SIZE];
  // For one span of either side.
  int64_t *offsets;
  bool *is_zero;
  ReferenceValue *elements;
} Work;

static bool work_initialize(Work *work, size_t count) {
  Side *x = &work->sides[0], *y = &work->sides[1];
  if (!number_keys(work->sums->factors[0].lines, count, &x->lines) ||
      !number_keys(work->sums->factors[1].lines, count, &y->lines))
    return false;
  int64_t fitting = max64(PANEL_BUDGET / (int64_t)(x->lines.count + y->lines.count), MIN_DEPTH);
  work->depth = (int)min64(min64(fitting, MAX_DEPTH), work->sums->length);
  for (Side *side = x; side <= y; side++) {
    side->group_count = ceil_div((int64_t)side->lines.count, BLOCK_EDGE);
    side->span = BLOCK_EDGE * (work->sums->factors[side - x].node->sum ? SHARING_GROUPS : 1);
    side->panels =
        calloc(PLANE_COUNT * side->group_count * work->depth, BLOCK_EDGE * sizeof(double));
    side->quanta = calloc(side->lines.count, sizeof(double));
    if (!side->panels || !side->quanta)
      return false;
    for (size_t line = 0; line < side->lines.count; line++)
      side->quanta[line] = INFINITY;
  }
  size_t capacity = (size_t)max_int(x->span, y->span) * work->depth;
  work->offsets = malloc(capacity * sizeof *work->offsets);
  work->is_zero = malloc(capacity * sizeof *work->is_zero);
  work->elements = malloc(capacity * sizeof *work->elements);
  if (!work->offsets || !work->is_zero || !work->elements)
    return false;

  int64_t *keys = malloc(count * sizeof *keys);
  for (size_t i = 0; keys && i < count; i++)
    keys[i] = (int64_t)(x->lines.numbers[i] / BLOCK_EDGE) << 32 | y->lines.numbers[i] / BLOCK_EDGE;
  bool ok = keys && number_keys(keys, count, &work->blocks);
  free(keys);
  return ok && (work->totals = calloc(work->blocks.count, sizeof *work->totals));
}

static void work_destroy(Work *work) {
  for (int i = 0; i < 2; i++) {
    numbering_release(&work->sides[i].lines);
    free(work->sides[i].panels);
    free(work->sides[i].quanta);
  }
  numbering_release(&work->blocks);
  free(work->totals);
  free(work->offsets);
  free(work->is_zero);
  free(work->elements);
  free(work);
}

static double *panel(const Work *work, const Side *side, int plane, size_t group) {
  return side->panels + (plane * side->group_count + group) * work->depth * BLOCK_EDGE;
}

double quantum_of(double magnitude) {
  uint64_t bits;
  memcpy(&bits, &magnitude, sizeof bits);
  uint64_t cleared_bits = bits << 12 == 0 ? 0 : bits & (bits - 1);
  double cleared;
  memcpy(&cleared, &cleared_bits, sizeof cleared);
  return bits == 0 ? INFINITY : magnitude - cleared;
}

// The f32 `x` with the bits that tf32 lacks cut off, after `carry` is added to them.
static double cut_to_tf32(double x, uint32_t carry) {
  float single = (float)x;
  uint32_t bits;
  memcpy(&bits, &single, sizeof bits);
  bits = (bits + carry) & ~tf32_lost_bits;
  memcpy(&single, &bits, sizeof single);
  return isfinite(x) ? single : x;
}

// Every rounding to nearest lies between truncation and rounding with ties away from zero.
static ReferenceValue allow_tf32(ReferenceValue x) {
  uint32_t half = (tf32_lost_bits + 1) / 2;
  x.low = fmin(x.low, cut_to_tf32(x.low, x.low < 0 ? half : 0));
  x.high = fmax(x.high, cut_to_tf32(x.high, x.high > 0 ? half : 0));
  return x;
}

// Computes the elements at the first `count` of the work's offsets, which it may overwrite.
static bool compute_elements(Work *work, const Node *node, int count, GabbroError *error) {
  bool *is_zero = work->is_zero;
  int asked = 0;
  for (int i = 0; i < count; i++) {
    is_zero[i] = work->offsets[i] == FACTOR_ZERO;
    work->offsets[asked] = work->offsets[i];
    asked += !is_zero[i];
  }
  if (asked > 0 &&
      !node_compute(node, work->call, (Batch){work->offsets, asked, work->elements}, error))
    return false;
  for (int i = count - 1; i >= asked; i--)
    work->elements[i] = is_zero[i] ? value_exact(0) : work->elements[--asked];
  return true;
}

// Puts `depth` terms of each of a group's lines into its panels.
static void store_group(Work *work, Side *side, size_t first_line, const ReferenceValue *elements,
                        int depth) {
  size_t group = first_line / BLOCK_EDGE;
  int width = (int)min64(BLOCK_EDGE, (int64_t)(side->lines.count - first_line));
  double *values = panel(work, side, VALUE, group), *reaches = panel(work, side, REACH, group);
  double *magnitudes = panel(work, side, MAGNITUDE, group), *quanta = side->quanta + first_line;
  for (int k = 0; k < depth; k++) {
    for (int line = 0; line < width; line++) {
      ReferenceValue x = elements[line * depth + k];
      double magnitude = fabs(x.value), reach = magnitude, quantum = quantum_of(magnitude);
      if (x.low < x.high) {
        reach += value_error(x);
        quantum = isfinite(reach) ? 0 : -1;
        work->is_uncertain = true;
      }
      values[k * BLOCK_EDGE + line] = x.value;
      magnitudes[k * BLOCK_EDGE + line] = magnitude;
      reaches[k * BLOCK_EDGE + line] = reach;
      quanta[line] = quantum < quanta[line] ? quantum : quanta[line];
    }
  }
}

// Computes `depth` terms from `first` of one span's lines.
static bool load_span(Work *work, int factor_index, size_t first_line, int64_t first, int depth,
                      GabbroError *error) {
  const Factor *factor = &work->sums->factors[factor_index];
  Side *side = &work->sides[factor_index];
  int width = (int)min64(side->span, (int64_t)(side->lines.count - first_line));
  for (int line = 0; line < width; line++)
    factor->locate(factor->user, side->lines.keys[first_line + line], first, depth,
                   &work->offsets[line * depth]);
  if (!compute_elements(work, factor->node, depth * width, error))
    return false;
  for (int i = 0; factor->node->is_computed && i < depth * width; i++)
    work->elements[i] = value_round(factor->node->type, work->elements[i]);
  for (int i = 0; work->sums->tf32 && i < depth * width; i++)
    work->elements[i] = allow_tf32(work->elements[i]);
  for (int i = 0; factor->node->is_computed && work->call->flushes_subnormals && i < depth * width;
       i++)
    work->elements[i] = value_may_flush(factor->node->type, work->elements[i]);
  for (int line = 0; line < width; line += BLOCK_EDGE)
    store_group(work, side, first_line + line, &work->elements[line * depth], depth);
  return true;
}

static bool add_stretch(Work *work, int64_t first, int depth, GabbroError *error) {
  const Side *x = &work->sides[0], *y = &work->sides[1];
  for (int factor = 0; factor < 2; factor++)
    for (size_t line = 0; line < work->sides[factor].lines.count; line += work->sides[factor].span)
      if (!load_span(work, factor, line, first, depth, error))
        return false;

  bool is_float = gabbro_type_is_float(work->sums->type);
  int last_plane = work->is_uncertain ? REACH : is_float ? MAGNITUDE : VALUE;
  for (int plane = VALUE; plane <= last_plane; plane++) {
    for (size_t block = 0; block < work->blocks.count; block++) {
      int64_t key = work->blocks.keys[block];
      block_product(panel(work, x, plane, key >> 32), panel(work, y, plane, key & UINT32_MAX),
                    depth, work->totals[block][plane]);
    }
  }
  // While every element is certain, the reach is the magnitude.
  for (size_t block = 0; last_plane == MAGNITUDE && block < work->blocks.count; block++)
    memcpy(work->totals[block][REACH], work->totals[block][MAGNITUDE], BLOCK_SIZE * sizeof(double));
  return true;
}

// How far a float sum can be from `totals[VALUE]`, when every product is a multiple of `quantum`.
// `unit` is the relative error of one operation, and `growth` that of all of them together.
static double error_bound(const Work *work, const double totals[PLANE_COUNT], double quantum,
                          double unit, double growth) {
  double inherited = totals[REACH] - totals[MAGNITUDE];
  // No partial sum, in any order, is larger than all the terms of one sign together.
  double peak = (totals[MAGNITUDE] + fabs(totals[VALUE])) / 2 + inherited;
  bool all_sums_fit = quantum >= FLT_MIN && peak <= 2 / unit * quantum;
  if (totals[REACH] == 0 || (all_sums_fit && !work->call->lossy_adders))
    return 0;
  double underflow = 2 * (double)work->sums->length * FLT_MIN;
  return inherited + growth * peak + underflow;
}

static void finish(const Work *work, size_t count, ReferenceValue *out_elements) {
  const Side *x = &work->sides[0], *y = &work->sides[1];
  GabbroType type = work->sums->type;
  // A whole unit in the last place, as matrix hardware may truncate. Each addition errs by that
  // much of the peak, the products together by twice that, and one more covers our own f64 sums.
  double unit = ldexp(1, 1 - number_precision(type));
  double growth = expm1(((double)work->sums->length + 2) * unit);
  bool is_float = gabbro_type_is_float(type);
  for (size_t i = 0; i < count; i++) {
    uint32_t row = x->lines.numbers[i], column = y->lines.numbers[i];
    int place = row % BLOCK_EDGE * BLOCK_EDGE + column % BLOCK_EDGE;
    double totals[PLANE_COUNT];
    for (int plane = 0; plane < PLANE_COUNT; plane++)
      totals[plane] = work->totals[work->blocks.numbers[i]][plane][place];
    double sum = totals[VALUE], bound = 0;
    if (is_float && isfinite(sum))
      bound = error_bound(work, totals, x->quanta[row] * y->quanta[column], unit, growth);
    else if (!is_float)
      bound = totals[REACH] - totals[MAGNITUDE];
    out_elements[i] = value_round(type, (ReferenceValue){sum, sum - bound, sum + bound});
    // An infinity takes its sign from the other factor.
    double quantum = fmin(x->quanta[row], y->quanta[column]);
    if (quantum < 0 || (quantum == 0 && isinf(sum)))
      out_elements[i] = value_unbounded(out_elements[i].value);
  }
}

bool sums_compute(const Sums *sums, const ReferenceCall *call, size_t count,
                  ReferenceValue *out_elements, GabbroError *error) {
  Work *work = calloc(1, sizeof *work);
  if (!work)
    return fail(error, "out of memory");
  work->sums = sums;
  work->call = call;
  bool ok = work_initialize(work, count) || fail(error, "out of memory");
  for (int64_t first = 0; ok && first < sums->length; first += work->depth)
    ok = add_stretch(work, first, (int)min64(work->depth, sums->length - first), error);
  if (ok)
    finish(work, count, out_elements);
  work_destroy(work);
  return ok;
}
