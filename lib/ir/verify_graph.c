#include "gabbro/plan.h"
#include "lib/frontend/conv.h"
#include "lib/frontend/product_types.h"
#include "lib/ir/query.h"
#include "lib/ir/verify.h"

#include <inttypes.h>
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

const Verifier graph_verifiers[] = {
    {"graph.read", verify_read},
    {"graph.write", verify_write},
    {"graph.transpose", verify_transpose},
    {"graph.gemm", verify_gemm},
    {"graph.conv", verify_conv},
    {"graph.map", verify_map},
    {NULL, NULL},
};
