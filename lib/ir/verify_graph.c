#include "gabbro/plan.h"
#include "lib/frontend/conv.h"
#include "lib/frontend/product_types.h"
#include "lib/ir/query.h"
#include "lib/ir/verify.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool verify_access(MlirOperation op, MlirValue tensor, int buffer_position) {
  MlirValue buffer = ir_operand(op, buffer_position);
  if (!verify_same_shape(op, tensor, buffer) || !verify_same_element(op, tensor, buffer))
    return false;
  int dynamic = 0, given = ir_operand_count(op) - buffer_position - 1;
  for (int i = 0; i < ir_rank(buffer); i++)
    dynamic += ir_extent(buffer, i) < 0;
  return dynamic == given ||
         ir_fail(op, "%s has %d sizes for %d run-time dimensions", ir_name(op), given, dynamic);
}

static bool verify_read(MlirOperation op) { return verify_access(op, ir_result(op, 0), 0); }
static bool verify_write(MlirOperation op) { return verify_access(op, ir_operand(op, 0), 1); }

static bool verify_transpose(MlirOperation op) {
  MlirValue source = ir_operand(op, 0), result = ir_result(op, 0);
  int64_t permutation[GABBRO_MAX_RANK];
  int rank = ir_as_array(ir_attr(op, "permutation"), permutation, GABBRO_MAX_RANK);
  if (rank != ir_rank(source) || rank != ir_rank(result))
    return ir_fail(op, "graph.transpose needs one entry for each of at most %d dimensions",
                   GABBRO_MAX_RANK);
  unsigned seen = 0;
  for (int i = 0; i < rank; i++) {
    int64_t from = permutation[i];
    if (from < 0 || from >= rank || seen >> from & 1)
      return ir_fail(op, "graph.transpose: %" PRId64 " is out of range or repeated", from);
    seen |= 1U << from;
    if (ir_extent(result, i) != ir_extent(source, (int)from))
      return ir_fail(op, "graph.transpose: dimension %d of the result has the wrong size", i);
  }
  return verify_same_element(op, source, result);
}

static bool verify_repeat(MlirOperation op) {
  MlirValue source = ir_operand(op, 0), result = ir_result(op, 0);
  int64_t factors[GABBRO_MAX_RANK];
  int rank = ir_as_array(ir_attr(op, "factors"), factors, GABBRO_MAX_RANK);
  if (rank != ir_rank(source) || rank != ir_rank(result))
    return ir_fail(op, "graph.repeat needs one factor for each of at most %d dimensions",
                   GABBRO_MAX_RANK);
  for (int i = 0; i < rank; i++)
    if (factors[i] < 1 || (__int128)ir_extent(source, i) * factors[i] != ir_extent(result, i))
      return ir_fail(
          op,
          "graph.repeat: dimension %d of the result is not the source's times a positive factor",
          i);
  return verify_same_element(op, source, result);
}

// -1 if there are too many to count.
static int64_t count_elements(MlirValue tensor) {
  int64_t count = 1;
  for (int i = 0; i < ir_rank(tensor); i++)
    if (__builtin_mul_overflow(count, ir_extent(tensor, i), &count))
      return -1;
  return count;
}

static bool verify_reshape(MlirOperation op) {
  MlirValue source = ir_operand(op, 0), result = ir_result(op, 0);
  if (ir_rank(source) > GABBRO_MAX_RANK || ir_rank(result) > GABBRO_MAX_RANK)
    return ir_fail(op, "graph.reshape takes at most %d dimensions", GABBRO_MAX_RANK);
  if (count_elements(source) < 1 || count_elements(source) != count_elements(result))
    return ir_fail(op, "graph.reshape must keep the number of elements, from 1 to 2^63 - 1");
  return verify_same_element(op, source, result);
}

static bool verify_product_types(MlirOperation op) {
  if (!verify_same_element(op, ir_operand(op, 0), ir_operand(op, 1)))
    return false;
  GabbroType type = ir_element(ir_operand(op, 0));
  if (type == GABBRO_TYPE_NONE || type == GABBRO_TYPE_I32)
    return ir_fail(op, "%s multiplies f32, f16, bf16 or i8", ir_name(op));
  GabbroType sum = product_sum_type(type);
  return ir_element(ir_result(op, 0)) == sum ||
         ir_fail(op, "%s of %s gives %s", ir_name(op), gabbro_type_name(type),
                 gabbro_type_name(sum));
}

static bool verify_gemm(MlirOperation op) {
  MlirValue a = ir_operand(op, 0), b = ir_operand(op, 1), c = ir_result(op, 0);
  if (ir_rank(a) != 3 || ir_rank(b) != 3 || ir_rank(c) != 3 || ir_extent(a, 0) != ir_extent(c, 0) ||
      ir_extent(b, 0) != ir_extent(c, 0) || ir_extent(a, 1) != ir_extent(c, 1) ||
      ir_extent(b, 2) != ir_extent(c, 2) || ir_extent(a, 2) != ir_extent(b, 1))
    return ir_fail(op, "graph.gemm needs the shapes [G,M,K] x [G,K,N] -> [G,M,N]");
  return verify_product_types(op);
}

static bool verify_conv_axes(MlirOperation op, const MlirValue tensors[CONV_TENSOR_COUNT],
                             int count) {
  int64_t strides[GABBRO_CONV_MAX_RANK], dilations[GABBRO_CONV_MAX_RANK],
      padding[GABBRO_CONV_MAX_RANK];
  if (ir_as_array(ir_attr(op, "strides"), strides, GABBRO_CONV_MAX_RANK) != count ||
      ir_as_array(ir_attr(op, "dilations"), dilations, GABBRO_CONV_MAX_RANK) != count ||
      ir_as_array(ir_attr(op, "padding"), padding, GABBRO_CONV_MAX_RANK) != count)
    return ir_fail(op, "graph.conv needs %d each of strides, dilations and padding", count);
  for (int i = 0; i < count; i++) {
    if (strides[i] < 1 || dilations[i] < 1 || padding[i] < 0)
      return ir_fail(op,
                     "graph.conv needs positive strides and dilations, and no negative padding");
    __int128 reach = (__int128)ir_extent(tensors[CONV_OUTPUT], CONV_FIRST_AXIS + i) * strides[i] +
                     (__int128)ir_extent(tensors[CONV_FILTER], CONV_FIRST_AXIS + i) * dilations[i];
    if (reach > MAX_EXTENT ||
        padding[i] > MAX_EXTENT - ir_extent(tensors[CONV_INPUT], CONV_FIRST_AXIS + i))
      return ir_fail(op,
                     "graph.conv: spatial dimension %d reaches past the limit of %" PRId64
                     " for a coordinate",
                     i, MAX_EXTENT);
  }
  return true;
}

static bool verify_conv(MlirOperation op) {
  static const char *const names[CONV_TENSOR_COUNT] = {"filter", "input", "output"};
  const char *computes = ir_as_string(ir_attr(op, "computes"), "");
  MlirValue tensors[CONV_TENSOR_COUNT];
  for (int i = 0, operand = 0; i < CONV_TENSOR_COUNT; i++) {
    bool is_result = strcmp(computes, names[i]) == 0;
    if (!is_result && operand == 2)
      return ir_fail(op, "graph.conv computes \"output\", \"input\" or \"filter\"");
    tensors[i] = is_result ? ir_result(op, 0) : ir_operand(op, operand++);
  }
  MlirValue filter = tensors[CONV_FILTER], input = tensors[CONV_INPUT],
            output = tensors[CONV_OUTPUT];
  int rank = ir_rank(filter);
  if (rank <= CONV_FIRST_AXIS || rank > CONV_FIRST_AXIS + GABBRO_CONV_MAX_RANK ||
      ir_rank(input) != rank || ir_rank(output) != rank ||
      ir_extent(filter, 0) != ir_extent(input, 1) || ir_extent(filter, 0) != ir_extent(output, 1) ||
      ir_extent(input, 0) != ir_extent(output, 0) || ir_extent(filter, 1) != ir_extent(output, 2) ||
      ir_extent(filter, 2) != ir_extent(input, 2))
    return ir_fail(op,
                   "graph.conv needs a filter [G,K,C,F...], an input [N,G,C,I...] and an output "
                   "[N,G,K,O...], with one to three spatial dimensions");
  for (int i = 0; i < CONV_TENSOR_COUNT; i++)
    for (int dimension = 0; dimension < rank; dimension++)
      if (ir_extent(tensors[i], dimension) < 1)
        return ir_fail(op, "graph.conv: the %s is empty", names[i]);
  return verify_conv_axes(op, tensors, rank - CONV_FIRST_AXIS) && verify_product_types(op);
}

static bool verify_attention_tensors(MlirOperation op, int64_t splits) {
  MlirValue scores = ir_operand(op, 0), values = ir_operand(op, 1);
  MlirValue sums = ir_result(op, 0), logarithms = ir_result(op, 1);
  if (ir_rank(scores) != 3 || ir_rank(values) != 3 || ir_rank(sums) != 3 ||
      ir_rank(logarithms) != 2 || ir_extent(values, 0) != ir_extent(scores, 0) ||
      ir_extent(values, 1) != ir_extent(scores, 2) ||
      ir_extent(sums, 0) != (__int128)ir_extent(scores, 0) * splits ||
      ir_extent(sums, 1) != ir_extent(scores, 1) || ir_extent(sums, 2) != ir_extent(values, 2) ||
      ir_extent(logarithms, 0) != ir_extent(sums, 0) ||
      ir_extent(logarithms, 1) != ir_extent(sums, 1))
    return ir_fail(
        op, "graph.attention needs the shapes [B,Q,K], [B,K,D] -> [B*S,Q,D], [B*S,Q] for S splits");
  if (count_elements(scores) < 1 || count_elements(sums) < 1)
    return ir_fail(op, "graph.attention: a tensor is empty, or has 2^63 elements or more");
  if (ir_element(scores) != GABBRO_TYPE_F32 || !gabbro_type_is_float(ir_element(values)) ||
      ir_element(sums) != GABBRO_TYPE_F32 || ir_element(logarithms) != GABBRO_TYPE_F32)
    return ir_fail(op,
                   "graph.attention takes f32 scores and f32, f16 or bf16 values, and gives f32");
  for (int i = 2; i < ir_operand_count(op); i++) {
    MlirValue bounds = ir_operand(op, i);
    if (ir_rank(bounds) != 1 || ir_element(bounds) != GABBRO_TYPE_I32 || ir_extent(bounds, 0) < 1 ||
        ir_extent(scores, 0) % ir_extent(bounds, 0) != 0 ||
        ir_extent(bounds, 0) != ir_extent(ir_operand(op, 2), 0))
      return ir_fail(op,
                     "graph.attention: `last` and `offsets` are [G] in i32, where G divides the "
                     "batch of %" PRId64,
                     ir_extent(scores, 0));
  }
  return true;
}

static bool verify_attention(MlirOperation op) {
  enum { OFFSETS_SEGMENT = 3 };
  int64_t splits = ir_as_int(ir_attr(op, "splits"), 1),
          window = ir_as_int(ir_attr(op, "window"), 1);
  if (splits < 1 || splits > MAX_KV_SPLITS)
    return ir_fail(op, "graph.attention has %" PRId64 " splits, but takes from 1 to %d", splits,
                   MAX_KV_SPLITS);
  if (window < 1 || window > MAX_EXTENT)
    return ir_fail(op, "graph.attention has a window of %" PRId64 ", but takes from 1 to %" PRId64,
                   window, MAX_EXTENT);
  if (ir_has(op, "scale") && !isfinite(mlirFloatAttrGetValueDouble(ir_attr(op, "scale"))))
    return ir_fail(op, "graph.attention needs a finite scale");
  const char *causal = ir_as_string(ir_attr(op, "causal"), "top_left");
  if (strcmp(causal, "top_left") != 0 && strcmp(causal, "bottom_right") != 0)
    return ir_fail(op, "graph.attention: causal is \"top_left\" or \"bottom_right\"");
  if (!ir_has(op, "causal") &&
      mlirDenseI32ArrayGetElement(ir_attr(op, "operandSegmentSizes"), OFFSETS_SEGMENT))
    return ir_fail(op, "graph.attention has `offsets`, which need `causal`");
  return verify_attention_tensors(op, splits);
}

const Verifier graph_verifiers[] = {
    {"graph.read", verify_read},
    {"graph.write", verify_write},
    {"graph.transpose", verify_transpose},
    {"graph.repeat", verify_repeat},
    {"graph.reshape", verify_reshape},
    {"graph.attention", verify_attention},
    {"graph.gemm", verify_gemm},
    {"graph.conv", verify_conv},
    {"graph.map", verify_map},
    {NULL, NULL},
};
