#include "passes/graph/conv.h"

#include "base/util.h"
#include "lib/frontend/conv.h"
#include "lib/ir/query.h"
#include "lib/target/atoms.h"
#include "lib/view/affine.h"

#include <string.h>

enum { FIRST_AXIS = 3 }; // Of each tensor's dimensions.

// The loops of the sum. The last three kinds have one for each axis.
enum {
  DIGIT_G,
  DIGIT_N,
  DIGIT_K,
  DIGIT_C,
  DIGIT_PIXEL,
  DIGIT_TAP = DIGIT_PIXEL + GABBRO_CONV_MAX_RANK,
  DIGIT_PHASE = DIGIT_TAP + GABBRO_CONV_MAX_RANK,
  DIGIT_COUNT = DIGIT_PHASE + GABBRO_CONV_MAX_RANK
};
_Static_assert(DIGIT_COUNT - VIEW_MAX_DIGITS <= 0, "a view must hold the digits");

static const struct {
  const char *computes;
  ConvTensorIndex tensors[3]; // A, B and the result.
} directions[] = {
    [GABBRO_CONV_FORWARD] = {"output", {CONV_INPUT, CONV_FILTER, CONV_OUTPUT}},
    [GABBRO_CONV_BACKWARD_DATA] = {"input", {CONV_OUTPUT, CONV_FILTER, CONV_INPUT}},
    [GABBRO_CONV_BACKWARD_WEIGHT] = {"filter", {CONV_OUTPUT, CONV_INPUT, CONV_FILTER}},
};

// The distance between the taps that reach one phase.
static int64_t tap_period(const ConvAxis *axis) {
  return axis->stride / gcd64(axis->stride, axis->dilation);
}

static void read_attributes(MlirOperation op, ConvGemm *conv, MlirValue *out_tensors) {
  const char *computes = ir_as_string(ir_attr(op, "computes"), "");
  while (strcmp(directions[conv->direction].computes, computes) != 0)
    conv->direction++;
  MlirValue values[] = {ir_operand(op, 1), ir_operand(op, 0), ir_result(op, 0)};
  for (int i = 0; i < COUNT_OF(values); i++)
    out_tensors[directions[conv->direction].tensors[i]] = values[i];
  int64_t strides[GABBRO_CONV_MAX_RANK], dilations[GABBRO_CONV_MAX_RANK],
      padding[GABBRO_CONV_MAX_RANK];
  conv->axis_count = ir_as_array(ir_attr(op, "strides"), strides, GABBRO_CONV_MAX_RANK);
  ir_as_array(ir_attr(op, "dilations"), dilations, GABBRO_CONV_MAX_RANK);
  ir_as_array(ir_attr(op, "padding"), padding, GABBRO_CONV_MAX_RANK);
  for (int i = 0; i < conv->axis_count; i++)
    conv->axes[i] = (ConvAxis){ir_extent(out_tensors[CONV_FILTER], FIRST_AXIS + i), strides[i],
                               dilations[i], padding[i]};
}

ConvGemm conv_as_gemm(MlirOperation op, const int64_t *places) {
  ConvGemm conv = {0};
  MlirValue tensors[CONV_TENSOR_COUNT] = {0};
  read_attributes(op, &conv, tensors);
  bool by_phase = conv.direction == GABBRO_CONV_BACKWARD_DATA;
  MlirValue filter = tensors[CONV_FILTER], image = tensors[by_phase ? CONV_INPUT : CONV_OUTPUT];

  Merge pixels = {0}, window = {0}, channels = {0};
  for (int place = 0; place < FIRST_AXIS + conv.axis_count; place++) {
    if (places[0] == place)
      merge_append(&pixels, DIGIT_N, ir_extent(image, 0));
    for (int i = 0; i < conv.axis_count; i++)
      if (places[FIRST_AXIS + i] == place)
        merge_append(
            &pixels, DIGIT_PIXEL + i,
            ceil_div(ir_extent(image, FIRST_AXIS + i), by_phase ? conv.axes[i].stride : 1));
  }
  for (int i = 0; i < conv.axis_count; i++) {
    const ConvAxis *axis = &conv.axes[i];
    merge_append(&window, DIGIT_TAP + i, ceil_div(axis->taps, by_phase ? tap_period(axis) : 1));
    if (by_phase)
      merge_append(&conv.batch, DIGIT_PHASE + i,
                   min64(axis->stride, ir_extent(image, FIRST_AXIS + i)));
  }
  merge_append(&conv.batch, DIGIT_G, ir_extent(filter, 0));
  merge_append(by_phase ? &window : &channels, DIGIT_K, ir_extent(filter, 1));
  merge_append(by_phase ? &channels : &window, DIGIT_C, ir_extent(filter, 2));

  bool sums_pixels = conv.direction == GABBRO_CONV_BACKWARD_WEIGHT;
  conv.sides[AXIS_M] = sums_pixels ? channels : pixels;
  conv.sides[AXIS_N] = sums_pixels ? window : channels;
  conv.sides[AXIS_K] = sums_pixels ? pixels : window;
  return conv;
}

// The y from 0 to n - 1 for which x * y is 1 modulo n. The two have no common divisor.
static int64_t inverse(int64_t x, int64_t n) {
  int64_t rest = x % n;
  return rest <= 1 ? rest : n - (n * inverse(n, rest) - 1) / rest;
}

// One axis of each tensor, in terms of the digits.
typedef struct {
  MlirAffineExpr at[CONV_TENSOR_COUNT];
  MlirAffineExpr miss; // Not 0 for a phase that no tap reaches.
} Positions;

// They satisfy input + padding = output * stride + filter * dilation.
static Positions positions(MlirContext context, const ConvGemm *conv, int index) {
  const ConvAxis *axis = &conv->axes[index];
  MlirAffineExpr pixel = mlirAffineDimExprGet(context, DIGIT_PIXEL + index);
  MlirAffineExpr tap = mlirAffineDimExprGet(context, DIGIT_TAP + index);
  MlirAffineExpr start = affine_scale(pixel, axis->stride);
  if (conv->direction != GABBRO_CONV_BACKWARD_DATA)
    return (Positions){
        {tap, affine_offset(affine_add(start, tap, axis->dilation), -axis->padding), pixel}};

  int64_t period = tap_period(axis), common = axis->stride / period, hop = axis->dilation / common;
  MlirAffineExpr phase = mlirAffineDimExprGet(context, DIGIT_PHASE + index);
  MlirAffineExpr padded = affine_offset(phase, axis->padding);
  MlirAffineExpr first_tap =
      affine_mod(affine_scale(affine_div(padded, common), inverse(hop, period)), period);
  MlirAffineExpr lead = affine_div(affine_add(padded, first_tap, -axis->dilation), axis->stride);
  return (Positions){{affine_add(first_tap, tap, period), affine_add(start, phase, 1),
                      affine_add(affine_add(pixel, lead, 1), tap, -hop)},
                     affine_mod(padded, common)};
}

View conv_view(const ConvGemm *conv, int which, const View *tensor) {
  static const int leading[CONV_TENSOR_COUNT][FIRST_AXIS] = {
      [CONV_FILTER] = {DIGIT_G, DIGIT_K, DIGIT_C},
      [CONV_INPUT] = {DIGIT_N, DIGIT_G, DIGIT_C},
      [CONV_OUTPUT] = {DIGIT_N, DIGIT_G, DIGIT_K}};
  MlirContext context = mlirValueGetContext(tensor->buffer);
  ConvTensorIndex role = directions[conv->direction].tensors[which];
  MlirAffineExpr coordinates[CONV_MAX_TENSOR_RANK];
  for (int d = 0; d < FIRST_AXIS; d++)
    coordinates[d] = mlirAffineDimExprGet(context, leading[role][d]);
  for (int i = 0; i < conv->axis_count; i++)
    coordinates[FIRST_AXIS + i] = positions(context, conv, i).at[role];
  View view = view_embed(tensor, DIGIT_COUNT, coordinates);

  // Both factors leave out a tap that does not exist, or 0 would meet an infinity there.
  bool is_factor = which < 2;
  for (int i = 0; is_factor && conv->direction == GABBRO_CONV_BACKWARD_DATA && i < conv->axis_count;
       i++) {
    Positions p = positions(context, conv, i);
    view.conditions[view.condition_count++] = affine_scale(p.miss, -1);
    if (role != CONV_FILTER)
      view.conditions[view.condition_count++] =
          affine_offset(affine_scale(p.at[CONV_FILTER], -1), conv->axes[i].taps - 1);
  }
  Merge merges[] = {conv->batch, conv->sides[is_factor ? which : AXIS_M],
                    conv->sides[is_factor ? AXIS_K : AXIS_N]};
  return view_merge(&view, COUNT_OF(merges), merges);
}
