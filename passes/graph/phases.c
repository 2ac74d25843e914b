#include "base/util.h"
#include "lib/target/atoms.h"
#include "passes/graph/conv.h"

enum { MAX_SKIPPING_STRIDE = 1 << 12 }; // Keeps the arithmetic within 32 bits.

// The y from 0 to n - 1 for which x * y is 1 modulo n. The two have no common divisor.
static int64_t inverse(int64_t x, int64_t n) {
  int64_t rest = x % n;
  return rest <= 1 ? rest : n - (n * inverse(n, rest) - 1) / rest;
}

TapSpacing tap_spacing(const ConvAxis *axis) {
  int64_t divisor = gcd64(axis->stride, axis->dilation), period = axis->stride / divisor;
  return (TapSpacing){period, divisor, inverse(axis->dilation / divisor, period)};
}

bool phases_skip_taps(const ConvGemm *conv, int64_t *out_tap_depth, double *out_share) {
  if (conv->direction != GABBRO_CONV_BACKWARD_DATA || conv->direct || conv->window.count > 0)
    return false;
  double share = 1;
  for (int i = 0; i < conv->axis_count; i++) {
    const ConvAxis *axis = &conv->axes[i];
    if (axis->stride > MAX_SKIPPING_STRIDE)
      return false;
    share *= (double)axis->taps / (double)(axis->stride * conv->extents[LOOP_TAP + i]);
  }
  *out_tap_depth = conv->extents[LOOP_K];
  *out_share = share;
  return share < 1;
}

static MlirValue emit_digit(Builder *b, const Merge *merge, MlirValue x, int dimension) {
  for (int i = merge->count - 1; i >= 0; i--) {
    if (merge->digits[i].dimension == dimension)
      return ir_mod(b, x, merge->digits[i].extent);
    x = ir_div(b, x, merge->digits[i].extent);
  }
  return ir_i32(b, 0);
}

// Along an axis, a phase has as many taps as any, or one fewer, or is missed.
PhaseTaps emit_phase_taps(Builder *b, const ConvGemm *conv, MlirValue batch) {
  const Merge *sum = &conv->sides[AXIS_K];
  MlirValue one = ir_i32(b, 1), misses = ir_i32(b, 0);
  PhaseTaps taps = {.total = one};
  for (int i = 0; i < conv->axis_count; i++) {
    const ConvAxis *axis = &conv->axes[i];
    TapSpacing spacing = tap_spacing(axis);
    int64_t most = conv->extents[LOOP_TAP + i];
    MlirValue padded = ir_offset(b, emit_digit(b, &conv->batch, batch, LOOP_PHASE + i),
                                 axis->padding % axis->stride);
    MlirValue first =
        ir_mod(b, ir_scale(b, ir_div(b, padded, spacing.divisor), spacing.factor), spacing.period);
    MlirValue has_all = ir_less(b, first, ir_i32(b, axis->taps - (most - 1) * spacing.period));
    misses = ir_or(b, misses, ir_mod(b, padded, spacing.divisor));
    if (most == 1)
      misses = ir_select(b, has_all, misses, one);
    for (int digit = 0; digit < sum->count; digit++) {
      if (sum->digits[digit].dimension != LOOP_TAP + i)
        continue;
      MlirValue all = ir_i32(b, most);
      taps.counts[digit] = ir_select(b, has_all, all, ir_i32(b, most - 1));
      taps.total = ir_mul(b, taps.total, taps.counts[digit]);
    }
  }
  taps.total = ir_select(b, ir_less(b, misses, one), taps.total, one);
  return taps;
}

MlirValue emit_tap_number(Builder *b, const ConvGemm *conv, const PhaseTaps *taps,
                          MlirValue dense) {
  const Merge *sum = &conv->sides[AXIS_K];
  MlirValue number = ir_i32(b, 0);
  int64_t weight = 1;
  for (int digit = min_int(sum->count, GABBRO_CONV_MAX_RANK) - 1; digit > 0; digit--) {
    if (!taps->counts[digit].ptr)
      continue;
    int64_t most = sum->digits[digit].extent;
    MlirValue is_short = ir_less(b, taps->counts[digit], ir_i32(b, most));
    MlirValue rests[2], quotients[2];
    for (int fewer = 0; fewer < 2; fewer++) {
      rests[fewer] = ir_mod(b, dense, most - fewer);
      quotients[fewer] = ir_div(b, dense, most - fewer);
    }
    number = ir_add(b, number, ir_scale(b, ir_select(b, is_short, rests[1], rests[0]), weight));
    dense = ir_select(b, is_short, quotients[1], quotients[0]);
    weight *= most;
  }
  return ir_add(b, number, ir_scale(b, dense, weight));
}
