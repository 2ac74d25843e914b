#include "passes/tile/ring.h"

#include "base/util.h"
#include "lib/ir/query.h"
#include "lib/ir/value_map.h"
#include "lib/layout/swizzle.h"

MlirOperation outermost_loop(MlirOperation loop) {
  MlirOperation parent = mlirOperationGetParentOperation(loop);
  return ir_is(parent, "scf.for") ? parent : loop;
}

MlirValue ring_position(Builder *b, MlirOperation loop, MlirValue step) {
  MlirOperation outer = outermost_loop(loop);
  if (mlirOperationEqual(outer, loop) || ir_result_count(outer) != 1)
    return step;
  return ir_add(b, mlirBlockGetArgument(ir_body(outer), 1), step);
}

static void emit_ring_op(Builder *b, const char *name, MlirValue position, MlirValue condition) {
  ir_op(b, name, (Values){(MlirValue[]){position, condition}, condition.ptr ? 2 : 1}, NO_TYPES,
        NO_ATTRS);
}

static void move_copy(Builder *b, ValueMap *map, MlirOperation copy, MlirOperation roles) {
  MlirValue buffer = ir_operand(copy, 0);
  Swizzle swizzle = swizzle_of(buffer);
  int line = swizzle.shape[swizzle_contiguous_dimension(&swizzle)] * ir_element_bytes(buffer);
  int64_t bytes =
      ir_as_int(ir_attr(roles, "bytes"), 0) + ir_as_int(ir_attr(copy, "lines"), 0) * line;
  ir_set_attr(roles, "bytes", ir_i64_attr(b->context, bytes));
  if (ir_has(copy, "by_producer"))
    ir_set_attr(roles, "gathers", mlirUnitAttrGet(b->context));
  value_map_clone(map, b, copy);
  mlirOperationDestroy(copy);
}

// The same loops, with their copies and the arithmetic for them. What a step copies is noted on
// `roles`.
static void emit_producer(Builder *b, ValueMap *map, MlirOperation old, MlirOperation roles) {
  MlirBlock body = ir_body(old);
  bool over_tiles = ir_first(body, "scf.for").ptr;
  MlirValue operands[4], none = {NULL};
  for (int i = 0; i < COUNT_OF(operands); i++)
    operands[i] = value_map_lookup(map, ir_operand(old, i));
  Loop loop = ir_for(b, operands[0], operands[1], operands[2], (Values){operands + 3, over_tiles});
  value_map_replace(map, mlirBlockGetArgument(body, 0), loop.counter);
  MlirValue position = ring_position(&loop.body, loop.op, loop.counter);
  if (over_tiles)
    value_map_replace(map, mlirBlockGetArgument(body, 1), ir_carried(&loop, 0));
  else
    emit_ring_op(&loop.body, "tile.acquire", position, none);
  // Bulk copies go first, since one thread starts them in a moment.
  for (int gathered = 0; gathered < 2; gathered++) {
    FOR_EACH_OP(op, body) {
      if (ir_is(op, "scf.for") && !gathered)
        emit_producer(&loop.body, map, op, roles);
      else if (ir_in_dialect(op, "arith") && !gathered)
        value_map_clone(map, &loop.body, op);
      else if (ir_is(op, "tile.copy") && ir_has(op, "by_producer") == gathered)
        move_copy(&loop.body, map, op, roles);
    }
  }
  if (!over_tiles && ir_has(roles, "gathers"))
    emit_ring_op(&loop.body, "tile.commit", position, none);
  MlirValue done = value_map_lookup(map, ir_operand(mlirBlockGetTerminator(body), 0));
  ir_yield(&loop.body, (Values){&done, over_tiles});
}

// A step's products are still running when the next step's are issued, so each step frees the slot
// of the one before.
static void make_consumer(MlirOperation loop) {
  MlirBlock body = ir_body(loop);
  MlirValue step = mlirBlockGetArgument(body, 0), none = {NULL};
  Builder b = builder_before(mlirBlockGetFirstOperation(body));
  MlirValue position = ring_position(&b, loop, step);
  emit_ring_op(&b, "tile.await", position, none);
  b = builder_before(mlirBlockGetTerminator(body));
  ir_op(&b, "tile.wait", NO_VALUES, NO_TYPES, ATTRS({"products", ir_i64_attr(b.context, 1)}));
  MlirValue previous = ir_offset(&b, position, -1);
  emit_ring_op(&b, "tile.release", previous, ir_less(&b, ir_operand(loop, 0), step));

  b = builder_after(loop);
  MlirValue sums = ir_result(loop, 0);
  MlirOperation settle =
      ir_op(&b, "tile.settle", VALUES(sums), TYPES(mlirValueGetType(sums)), NO_ATTRS);
  mlirValueReplaceAllUsesExcept(sums, ir_result(settle, 0), 1, &settle);
  emit_ring_op(&b, "tile.release", ring_position(&b, loop, ir_offset(&b, ir_operand(loop, 1), -1)),
               none);
}

bool split_roles(Kernel *kernel, MlirOperation loop) {
  MlirOperation outer = outermost_loop(loop), launch = mlirOperationGetParentOperation(outer);
  if (ir_result_count(loop) != 1 || mlirOperationEqual(outer, loop) ||
      ir_result_count(outer) != 1 || has_layout(ir_result(outer, 0)))
    return ir_fail(loop,
                   "a producer feeds one product, in a loop over tiles that counts the steps");
  Builder b = builder_before(outer);
  MlirOperation roles =
      ir_region_op(&b, "tile.roles", NO_VALUES, NO_TYPES,
                   ATTRS({"slots", ir_i64_attr(b.context, kernel->config.buffers)},
                         {"bytes", ir_i64_attr(b.context, 0)},
                         {"offset", ir_i64_attr(b.context, launch_lds_bytes(launch))}),
                   2);
  Builder producer = ir_add_block(roles, 0, NO_TYPES), consumer = ir_add_block(roles, 1, NO_TYPES);
  emit_producer(&producer, &(ValueMap){kernel->arena}, outer, roles);
  make_consumer(loop);
  mlirOperationRemoveFromParent(outer);
  ir_insert(&consumer, outer);
  ir_erase_unused(producer.block);
  ir_erase_unused(consumer.block);
  return true;
}
