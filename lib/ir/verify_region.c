// verify_region.c: the operations and types that a graph.map may hold.
#include "base/util.h"
#include "lib/ir/query.h"
#include "lib/ir/verify_graph.h"

#include <mlir-c/BuiltinTypes.h>

static const char *const allowed[] = {
    "arith.constant", "arith.select",  "arith.cmpf",    "arith.cmpi",   "arith.addf",
    "arith.subf",     "arith.mulf",    "arith.divf",    "arith.negf",   "arith.maximumf",
    "arith.minimumf", "arith.maxnumf", "arith.minnumf", "arith.addi",   "arith.subi",
    "arith.muli",     "arith.divsi",   "arith.divui",   "arith.maxsi",  "arith.minsi",
    "arith.maxui",    "arith.minui",   "arith.andi",    "arith.ori",    "arith.xori",
    "arith.shli",     "arith.shrsi",   "arith.shrui",   "arith.extf",   "arith.truncf",
    "arith.extsi",    "arith.extui",   "arith.trunci",  "arith.sitofp", "arith.uitofp",
    "arith.fptosi",   "arith.fptoui",  "math.absf",     "math.floor",   "math.ceil",
    "math.roundeven", "math.sqrt",     "math.rsqrt",    "math.exp",     "math.log",
    "math.powf",      "math.tanh",     "math.erf",      "graph.yield"};

static bool is_allowed(MlirOperation op) {
  for (int i = 0; i < COUNT_OF(allowed); i++)
    if (ir_is(op, allowed[i]))
      return true;
  return false;
}

static bool is_scalar(MlirType type) {
  if (!mlirTypeIsAInteger(type) || !mlirIntegerTypeIsSignless(type))
    return ir_gabbro_type(type) != GABBRO_TYPE_NONE;
  unsigned bits = mlirIntegerTypeGetWidth(type);
  return bits == 1 || bits == 8 || bits == 16 || bits == 32 || bits == 64;
}

bool verify_graph_map(MlirOperation op) {
  if (!verify_map(op))
    return false;
  bool has_elements = ir_element(ir_result(op, 0)) != GABBRO_TYPE_NONE;
  for (int i = 0; i < ir_operand_count(op); i++)
    has_elements &= ir_element(ir_operand(op, i)) != GABBRO_TYPE_NONE;
  if (!has_elements)
    return ir_fail(op, "graph.map takes and gives tensors of f32, f16, bf16, i8 or i32");
  FOR_EACH_OP(inner, ir_body(op)) {
    if (!is_allowed(inner))
      return ir_fail(inner, "%s is not supported in a map", ir_name(inner));
    if (ir_has(inner, "roundingmode"))
      return ir_fail(inner, "conversions round to nearest even, and take no rounding mode");
    if (ir_result_count(inner) > 0 && !is_scalar(mlirValueGetType(ir_result(inner, 0))))
      return ir_fail(inner, "a map computes in f32, f16, bf16, i1, i8, i16, i32 or i64");
  }
  return true;
}
