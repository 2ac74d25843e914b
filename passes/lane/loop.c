// Loops. A tile that one carries travels in the pieces that its producer makes, so that nothing is
// copied or waited for at the end of a trip.
#include "base/util.h"
#include "lib/ir/query.h"
#include "passes/lane/lowering.h"

enum { LOOP_BOUNDS = 3 };

typedef struct {
  Pieces pieces; // A scalar is one piece without places.
  MlirType *types;
  MlirValue *values;
} Carriage;

static Carriage carriage_for(Lowering *l, MlirValue yielded, Pieces pieces) {
  Carriage carriage = {pieces, ARENA_NEW(l->arena, MlirType, pieces.count),
                       ARENA_NEW(l->arena, MlirValue, pieces.count)};
  MlirOperation op = ir_definition(yielded);
  for (int i = 0; pieces.places && i < pieces.count; i++)
    carriage.types[i] =
        ir_is(op, "tile.mma") || ir_is(op, "tile.dot")
            ? ir_vector_type(ir_element_type(l->b.context, ir_element(yielded)), pieces.lengths[i])
            : carrier_type(l->b.context, max_int(pieces.lengths[i] * ir_element_bytes(yielded), 4));
  return carriage;
}

static bool pack(Lowering *l, const Carriage *carriage, MlirValue value) {
  if (carriage->pieces.places)
    return fragment_get_pieces(l, fragment_of(l, value), &carriage->pieces, carriage->types,
                               carriage->values);
  carriage->values[0] = value_map_lookup(&l->scalars, value);
  return true;
}

static void unpack(Lowering *l, const Carriage *carriage, MlirValue value,
                   const MlirValue *values) {
  if (carriage->pieces.places)
    fragment_set_pieces(fragment_create(l, value), &carriage->pieces, values);
  else
    value_map_replace(&l->scalars, value, values[0]);
}

// LLVM cuts a carried vector into scalars if it sees it being put together, and then copies them
// all at the end of each trip.
static void hide_assembly(Lowering *l, const Carriage *carriage, MlirValue tile) {
  bool splat = ir_is(ir_definition(tile), "tile.splat");
  MlirValue *values = carriage->values;
  for (int i = 0; i < carriage->pieces.count; i++) {
    MlirOperation source = ir_definition(values[i]);
    if (ir_is(source, "llvm.bitcast"))
      source = ir_definition(ir_operand(source, 0));
    if (splat && i > 0)
      values[i] = values[i - 1];
    else if (mlirTypeIsAVector(mlirValueGetType(values[i])) &&
             (ir_is(source, "llvm.insertelement") || ir_is(source, "llvm.mlir.zero")))
      values[i] = l->isa->opaque(&l->b, values[i], true);
  }
}

static Pieces pieces_of(Lowering *l, MlirValue yielded) {
  MlirOperation op = ir_definition(yielded);
  if (!has_layout(yielded))
    return (Pieces){1};
  if (ir_is(op, "tile.load"))
    return load_pieces(l, op);
  return pieces_of_vectors(l, yielded,
                           ir_is(op, "tile.mma")    ? mma_vectors(l, op)
                           : ir_is(op, "tile.read") ? read_vectors(l, op)
                                                    : (Grouping){0});
}

// Elements that are one in the loop can differ before it, and then travel apart.
static Carriage board(Lowering *l, MlirValue initial, MlirValue yielded) {
  Carriage carriage = carriage_for(l, yielded, pieces_of(l, yielded));
  if (!pack(l, &carriage, initial)) {
    carriage = carriage_for(l, yielded, pieces_of_vectors(l, yielded, (Grouping){0}));
    pack(l, &carriage, initial);
  }
  hide_assembly(l, &carriage, initial);
  return carriage;
}

static Values all_values(Lowering *l, const Carriage *carriages, int count) {
  int total = 0;
  for (int i = 0; i < count; i++)
    total += carriages[i].pieces.count;
  MlirValue *values = ARENA_NEW(l->arena, MlirValue, total);
  for (int i = 0, next = 0; i < count; i++)
    for (int j = 0; j < carriages[i].pieces.count; j++)
      values[next++] = carriages[i].values[j];
  return (Values){values, total};
}

Builder leave_loop(Lowering *l) {
  Builder inside = l->b;
  if (l->loop.ptr)
    l->b = builder_before(l->loop);
  return inside;
}

bool lower_loop(Lowering *l, MlirOperation op) {
  MlirBlock body = ir_body(op);
  MlirOperation yield = mlirBlockGetTerminator(body);
  int count = ir_result_count(op);
  Carriage *carriages = ARENA_NEW(l->arena, Carriage, count);
  for (int i = 0; i < count; i++)
    carriages[i] = board(l, ir_operand(op, LOOP_BOUNDS + i), ir_operand(yield, i));
  MlirValue bounds[LOOP_BOUNDS];
  for (int i = 0; i < LOOP_BOUNDS; i++)
    bounds[i] = value_map_lookup(&l->scalars, ir_operand(op, i));
  Loop loop = ir_for(&l->b, bounds[0], bounds[1], bounds[2], all_values(l, carriages, count));

  Builder outside = l->b;
  MlirOperation outer = l->loop;
  l->loop = loop.op;
  l->b = loop.body;
  value_map_replace(&l->scalars, mlirBlockGetArgument(body, 0), loop.counter);
  for (int i = 0, next = 0; i < count; i++) {
    for (int j = 0; j < carriages[i].pieces.count; j++)
      carriages[i].values[j] = ir_carried(&loop, next++);
    unpack(l, &carriages[i], mlirBlockGetArgument(body, 1 + i), carriages[i].values);
  }
  emit_pin(l);
  bool ok = lower_block(l, body);
  for (int i = 0; ok && i < count; i++)
    pack(l, &carriages[i], ir_operand(yield, i));
  ir_yield(&l->b, all_values(l, carriages, count));

  l->loop = outer;
  l->b = outside;
  l->mark_count = 0;
  for (int i = 0, next = 0; i < count; i++) {
    for (int j = 0; j < carriages[i].pieces.count; j++)
      carriages[i].values[j] = ir_result(loop.op, next++);
    unpack(l, &carriages[i], ir_result(op, i), carriages[i].values);
  }
  return ok;
}
