#include "lib/ir/verify.h"

#include "lib/glue/glue.h"
#include "lib/ir/query.h"

#include <mlir-c/BuiltinTypes.h>

static MlirType element_of(MlirValue value) {
  return mlirShapedTypeGetElementType(mlirValueGetType(value));
}

bool verify_same_shape(MlirOperation op, MlirValue x, MlirValue y) {
  bool same = ir_rank(x) == ir_rank(y);
  for (int i = 0; same && i < ir_rank(x); i++)
    same = ir_extent(x, i) == ir_extent(y, i);
  return same || ir_fail(op, "%s: the shapes differ", ir_name(op));
}

bool verify_same_element(MlirOperation op, MlirValue x, MlirValue y) {
  return mlirTypeEqual(element_of(x), element_of(y)) ||
         ir_fail(op, "%s: the element types differ", ir_name(op));
}

bool verify_map(MlirOperation op) {
  MlirBlock body = ir_body(op);
  int count = ir_operand_count(op);
  if (count == 0 || mlirBlockGetNumArguments(body) != count)
    return ir_fail(op, "%s needs an operand for each argument of its region, and at least one",
                   ir_name(op));
  for (int i = 0; i < count; i++) {
    MlirValue input = ir_operand(op, i), result = ir_result(op, 0);
    bool is_column = ir_is(op, "tile.map") && ir_extent(input, 1) == 1 &&
                     ir_extent(input, 0) == ir_extent(result, 0);
    if (!is_column && !verify_same_shape(op, input, result))
      return false;
    MlirType argument = mlirValueGetType(mlirBlockGetArgument(body, i));
    if (!mlirTypeEqual(argument, element_of(ir_operand(op, i))))
      return ir_fail(op, "%s: argument %d is not of its operand's element type", ir_name(op), i);
  }
  MlirOperation yield = mlirBlockGetTerminator(body);
  if (!ir_is(yield, ir_is(op, "graph.map") ? "graph.yield" : "tile.yield") ||
      ir_operand_count(yield) != 1 ||
      !mlirTypeEqual(mlirValueGetType(ir_operand(yield, 0)), element_of(ir_result(op, 0))))
    return ir_fail(op, "%s must end by yielding an element of its result", ir_name(op));
  return true;
}

bool ir_verify_op(MlirOperation op) {
  for (const Verifier *v = ir_in_dialect(op, "graph") ? graph_verifiers : tile_verifiers; v->op;
       v++)
    if (ir_is(op, v->op))
      return v->verify(op);
  return true;
}
