// The walk over a tile program, and the operations that touch no memory.
#include "base/util.h"
#include "lib/ir/query.h"
#include "passes/lane/amdgpu.h"
#include "passes/lane/lowering.h"

enum { LOOP_BOUNDS = 3 };

MlirOperation mark_memory(Lowering *l, MlirOperation op) {
  if (l->mark_count == l->mark_capacity) {
    MlirOperation *old = l->marks;
    l->mark_capacity = 2 * l->mark_capacity + 64;
    l->marks = ARENA_NEW(l->arena, MlirOperation, l->mark_capacity);
    for (int i = 0; i < l->mark_count; i++)
      l->marks[i] = old[i];
  }
  return l->marks[l->mark_count++] = op;
}

void emit_pin(Lowering *l) {
  if (l->mark_count == 1 && ir_is(l->marks[0], "rocdl.sched.barrier") &&
      !ir_next(l->marks[0]).ptr && mlirBlockEqual(mlirOperationGetBlock(l->marks[0]), l->b.block))
    return;
  l->mark_count = 0;
  mark_memory(l, l->isa->pin(&l->b));
}

static MlirValue scalar(const Lowering *l, MlirValue value) {
  return value_map_lookup(&l->scalars, value);
}

static void lower_splat(Lowering *l, MlirOperation op) {
  Fragment *fragment = fragment_create(l, ir_result(op, 0));
  for (int i = 0; i < fragment->count; i++)
    fragment->elements[i] = (Element){scalar(l, ir_operand(op, 0)), 0};
}

static void lower_map(Lowering *l, MlirOperation op) {
  Fragment *result = fragment_create(l, ir_result(op, 0));
  const Grouping single = {0};
  for (int i = 0; i < result->count; i++) {
    for (int j = 0; j < ir_operand_count(op); j++) {
      const Fragment *input = fragment_of(l, ir_operand(op, j));
      value_map_replace(&l->scalars, mlirBlockGetArgument(ir_body(op), j),
                        fragment_get(l, input, &single, i, input->type));
    }
    FOR_EACH_OP(inner, ir_body(op)) {
      if (ir_is(inner, "tile.yield"))
        fragment_set(result, &single, i, scalar(l, ir_operand(inner, 0)));
      else
        value_map_clone(&l->scalars, &l->b, inner);
    }
  }
}

static void lower_barrier(Lowering *l, MlirOperation op) {
  int64_t waves[2];
  emit_pin(l);
  Builder b = l->b;
  if (ir_as_array(ir_attr(op, "waves"), waves, 2) == 2) {
    MlirValue after_first = ir_less(&b, ir_i32(&b, waves[0] - 1), l->wave);
    MlirValue before_last = ir_less(&b, l->wave, ir_i32(&b, waves[1]));
    b = ir_if(&b, ir_and(&b, after_first, before_last));
  }
  l->isa->barrier(&b, l->target);
  emit_pin(l);
}

// A tile that a loop carries travels in the pieces that its producer makes, so that nothing is
// copied or waited for at the end of a trip.
typedef struct {
  Grouping vectors;
  MlirType type;
  int first, count; // Among the new loop's values.
} Carriage;

static Carriage carriage_of(Lowering *l, MlirValue yielded, int first) {
  MlirOperation op = ir_definition(yielded);
  Layout layout = layout_of(yielded);
  Carriage carriage = {ir_is(op, "tile.mma")    ? mma_vectors(l, op)
                       : ir_is(op, "tile.load") ? load_vectors(l, op)
                       : ir_is(op, "tile.read") ? read_vectors(l, op)
                                                : (Grouping){0},
                       .first = first};
  int length = grouping_length(&carriage.vectors);
  carriage.count = layout_register_count(&layout) / length;
  carriage.type = ir_is(op, "tile.mma")
                      ? ir_vector_type(ir_element_type(l->b.context, ir_element(yielded)), length)
                      : carrier_type(l->b.context, max_int(length * ir_element_bytes(yielded), 4));
  return carriage;
}

static void pack(Lowering *l, const Carriage *carriage, MlirValue tile, MlirValue *values) {
  for (int i = 0; i < carriage->count; i++)
    values[carriage->first + i] =
        fragment_get(l, fragment_of(l, tile), &carriage->vectors, i, carriage->type);
}

// LLVM cuts a carried vector into scalars if it sees it being put together, and then copies them
// all at the end of each trip.
static void hide_assembly(Lowering *l, const Carriage *carriage, MlirValue tile,
                          MlirValue *values) {
  bool splat = ir_is(ir_definition(tile), "tile.splat");
  for (MlirValue *value = values + carriage->first;
       value < values + carriage->first + carriage->count; value++) {
    MlirOperation source = ir_definition(*value);
    if (ir_is(source, "llvm.bitcast"))
      source = ir_definition(ir_operand(source, 0));
    if (splat && value > values + carriage->first)
      *value = value[-1];
    else if (mlirTypeIsAVector(carriage->type) &&
             (ir_is(source, "llvm.insertelement") || ir_is(source, "llvm.mlir.zero")))
      *value = l->isa->opaque(&l->b, *value, true);
  }
}

static void unpack(Lowering *l, const Carriage *carriage, MlirValue tile, const MlirValue *values) {
  Fragment *fragment = fragment_create(l, tile);
  for (int i = 0; i < carriage->count; i++)
    fragment_set(fragment, &carriage->vectors, i, values[carriage->first + i]);
}

static bool lower_loop(Lowering *l, MlirOperation op) {
  MlirBlock body = ir_body(op);
  MlirOperation yield = mlirBlockGetTerminator(body);
  int tiles = ir_result_count(op), total = 0;
  Carriage *carriages = ARENA_NEW(l->arena, Carriage, tiles);
  for (int i = 0; i < tiles; i++) {
    carriages[i] = carriage_of(l, ir_operand(yield, i), total);
    total += carriages[i].count;
  }
  MlirValue *values = ARENA_NEW(l->arena, MlirValue, total);
  for (int i = 0; i < tiles; i++) {
    pack(l, &carriages[i], ir_operand(op, LOOP_BOUNDS + i), values);
    hide_assembly(l, &carriages[i], ir_operand(op, LOOP_BOUNDS + i), values);
  }
  Loop loop = ir_for(&l->b, scalar(l, ir_operand(op, 0)), scalar(l, ir_operand(op, 1)),
                     scalar(l, ir_operand(op, 2)), (Values){values, total});

  Builder outside = l->b;
  l->b = loop.body;
  value_map_replace(&l->scalars, mlirBlockGetArgument(body, 0), loop.counter);
  for (int i = 0; i < total; i++)
    values[i] = ir_carried(&loop, i);
  for (int i = 0; i < tiles; i++)
    unpack(l, &carriages[i], mlirBlockGetArgument(body, 1 + i), values);
  emit_pin(l);
  bool ok = lower_block(l, body);
  for (int i = 0; ok && i < tiles; i++)
    pack(l, &carriages[i], ir_operand(yield, i), values);
  ir_yield(&l->b, (Values){values, total});

  l->b = outside;
  l->mark_count = 0;
  for (int i = 0; i < total; i++)
    values[i] = ir_result(loop.op, i);
  for (int i = 0; i < tiles; i++)
    unpack(l, &carriages[i], ir_result(op, i), values);
  return ok;
}

static bool check_result(const Lowering *l, MlirOperation op, MlirValue value) {
  if (!mlirTypeIsARankedTensor(mlirValueGetType(value)))
    return !ir_is(op, "scf.for") || ir_fail(op, "a loop carries tiles alone");
  if (!has_layout(value) && ir_is(op, "tile.read")) {
    for (MlirOpOperand use = mlirValueGetFirstUse(value); use.ptr;
         use = mlirOpOperandGetNextUse(use))
      if (!ir_is(mlirOpOperandGetOwner(use), "tile.mma") || mlirOpOperandGetOperandNumber(use) > 1)
        return ir_fail(op, "a tile that stays in LDS can only be multiplied");
    return true;
  }
  if (!has_layout(value) || (!ir_in_dialect(op, "tile") && !ir_is(op, "scf.for")))
    return ir_fail(op, "%s gives a tile that has no layout, or is not a tile op", ir_name(op));
  return 1 << layout_of(value).lanes.count == l->target->family->wave_size ||
         ir_fail(op, "the layout is not for waves of %d lanes", l->target->family->wave_size);
}

static void lower_wait(Lowering *l, MlirOperation op) {
  emit_pin(l);
  if (ir_has(op, "products"))
    emit_product_wait(l, (int)ir_as_int(ir_attr(op, "products"), 0));
  if (ir_has(op, "lds") || ir_has(op, "copies"))
    l->isa->wait(&l->b, l->target, ir_has(op, "lds"), (int)ir_as_int(ir_attr(op, "copies"), -1));
}

static void lower_pin(Lowering *l, MlirOperation op) {
  emit_pin(l);
  if (ir_has(op, "priority") && target_has(l->target, FEATURE_LATE_WAVES)) {
    amdgpu_priority(&l->b, (int)ir_as_int(ir_attr(op, "priority"), 0));
    emit_pin(l);
  }
}

static void lower_wave(Lowering *l, MlirOperation op) {
  value_map_replace(&l->scalars, ir_result(op, 0), l->wave);
}

// An op has one of the two functions, or neither if it emits nothing.
static const struct {
  const char *name;
  void (*lower)(Lowering *l, MlirOperation op);
  bool (*try_to_lower)(Lowering *l, MlirOperation op);
} lowerings[] = {
    {"scf.for", NULL, lower_loop},
    {"scf.yield"},
    {"tile.alloc"},
    {"tile.wave", lower_wave},
    {"tile.splat", lower_splat},
    {"tile.map", lower_map},
    {"tile.mma", NULL, lower_mma},
    {"tile.settle", lower_settle},
    {"tile.load", lower_load},
    {"tile.store", lower_store},
    {"tile.copy", NULL, lower_copy},
    {"tile.bulk_store", NULL, lower_bulk_store},
    {"tile.read", lower_read},
    {"tile.write", lower_write},
    {"tile.barrier", lower_barrier},
    {"tile.wait", lower_wait},
    {"tile.pin", lower_pin},
    {"tile.roles", NULL, lower_roles},
    {"tile.acquire", lower_ring_op},
    {"tile.await", lower_ring_op},
    {"tile.release", lower_ring_op},
};

static bool lower_op(Lowering *l, MlirOperation op) {
  for (int i = 0; i < ir_result_count(op); i++)
    if (!check_result(l, op, ir_result(op, i)))
      return false;
  if (ir_in_dialect(op, "arith")) {
    value_map_clone(&l->scalars, &l->b, op);
    return true;
  }
  for (int i = 0; i < COUNT_OF(lowerings); i++) {
    if (!ir_is(op, lowerings[i].name))
      continue;
    if (lowerings[i].lower)
      lowerings[i].lower(l, op);
    return !lowerings[i].try_to_lower || lowerings[i].try_to_lower(l, op);
  }
  return ir_fail(op, "%s cannot be lowered to lanes", ir_name(op));
}

bool lower_block(Lowering *l, MlirBlock block) {
  FOR_EACH_OP(op, block) {
    if (!lower_op(l, op))
      return false;
  }
  return true;
}
