#include "passes/tile/ring.h"

#include "lib/ir/query.h"
#include "lib/ir/value_map.h"
#include "lib/layout/swizzle.h"

MlirOperation outermost_loop(MlirOperation loop) {
  MlirOperation parent = mlirOperationGetParentOperation(loop);
  return ir_is(parent, "scf.for") ? parent : loop;
}

MlirValue ring_position(Builder *b, MlirOperation loop, MlirValue step) {
  MlirOperation outer = outermost_loop(loop);
  if (mlirOperationEqual(outer, loop))
    return step;
  return ir_add(b, ir_mul(b, mlirBlockGetArgument(ir_body(outer), 0), ir_operand(loop, 1)), step);
}

static void emit_ring_op(Builder *b, const char *name, MlirValue position, MlirValue condition) {
  ir_op(b, name, (Values){(MlirValue[]){position, condition}, condition.ptr ? 2 : 1}, NO_TYPES,
        NO_ATTRS);
}

// The same loops, with their copies and the arithmetic for them. Returns the bytes of a step.
static int64_t emit_producer(Builder *b, ValueMap *map, MlirOperation old) {
  Loop loop = ir_for(b, value_map_lookup(map, ir_operand(old, 0)),
                     value_map_lookup(map, ir_operand(old, 1)),
                     value_map_lookup(map, ir_operand(old, 2)), NO_VALUES);
  value_map_replace(map, mlirBlockGetArgument(ir_body(old), 0), loop.counter);
  if (ir_first(ir_body(old), "tile.copy").ptr)
    emit_ring_op(&loop.body, "tile.acquire", ring_position(&loop.body, loop.op, loop.counter),
                 (MlirValue){NULL});
  int64_t bytes = 0;
  FOR_EACH_OP(op, ir_body(old)) {
    if (ir_is(op, "scf.for")) {
      bytes += emit_producer(&loop.body, map, op);
    } else if (ir_in_dialect(op, "arith")) {
      value_map_clone(map, &loop.body, op);
    } else if (ir_is(op, "tile.copy")) {
      MlirValue buffer = ir_operand(op, 0);
      Swizzle swizzle = swizzle_of(buffer);
      int line = swizzle.shape[swizzle_contiguous_dimension(&swizzle)] * ir_element_bytes(buffer);
      bytes += ir_as_int(ir_attr(op, "lines"), 0) * line;
      value_map_clone(map, &loop.body, op);
      mlirOperationDestroy(op);
    }
  }
  ir_yield(&loop.body, NO_VALUES);
  return bytes;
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
  if (ir_result_count(loop) != 1 || mlirOperationEqual(outer, loop) || ir_result_count(outer) != 0)
    return ir_fail(loop, "a producer feeds one product, in a loop over tiles");
  Builder b = builder_before(outer);
  MlirOperation roles =
      ir_region_op(&b, "tile.roles", NO_VALUES, NO_TYPES,
                   ATTRS({"slots", ir_i64_attr(b.context, kernel->config.buffers)},
                         {"offset", ir_i64_attr(b.context, launch_lds_bytes(launch))}),
                   2);
  Builder producer = ir_add_block(roles, 0, NO_TYPES), consumer = ir_add_block(roles, 1, NO_TYPES);
  ir_set_attr(roles, "bytes",
              ir_i64_attr(b.context, emit_producer(&producer, &(ValueMap){kernel->arena}, outer)));
  make_consumer(loop);
  mlirOperationRemoveFromParent(outer);
  ir_insert(&consumer, outer);
  ir_erase_unused(producer.block);
  ir_erase_unused(consumer.block);
  return true;
}
