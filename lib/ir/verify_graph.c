#include "gabbro/plan.h"
#include "lib/ir/query.h"
#include "lib/ir/verify.h"

#include <inttypes.h>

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

static bool verify_gemm(MlirOperation op) {
  MlirValue a = ir_operand(op, 0), b = ir_operand(op, 1), c = ir_result(op, 0);
  if (ir_rank(a) != 3 || ir_rank(b) != 3 || ir_rank(c) != 3 || ir_extent(a, 0) != ir_extent(c, 0) ||
      ir_extent(b, 0) != ir_extent(c, 0) || ir_extent(a, 1) != ir_extent(c, 1) ||
      ir_extent(b, 2) != ir_extent(c, 2) || ir_extent(a, 2) != ir_extent(b, 1))
    return ir_fail(op, "graph.gemm needs the shapes [G,M,K] x [G,K,N] -> [G,M,N]");
  if (!verify_same_element(op, a, b))
    return false;
  GabbroType type = ir_element(a);
  if (type == GABBRO_TYPE_NONE || type == GABBRO_TYPE_I32)
    return ir_fail(op, "graph.gemm multiplies f32, f16, bf16 or i8");
  GabbroType sum = gabbro_type_is_float(type) ? GABBRO_TYPE_F32 : GABBRO_TYPE_I32;
  return ir_element(c) == sum ||
         ir_fail(op, "graph.gemm of %s gives %s", gabbro_type_name(type), gabbro_type_name(sum));
}

const Verifier graph_verifiers[] = {
    {"graph.read", verify_read},
    {"graph.write", verify_write},
    {"graph.transpose", verify_transpose},
    {"graph.gemm", verify_gemm},
    {"graph.map", verify_map},
    {NULL, NULL},
};
