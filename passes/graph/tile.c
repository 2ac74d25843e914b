// gabbro-tile: a graph becomes a tile program, which for a GEMM is
//
//   sums = 0;  for each step: sums = mma(load(A), load(B), sums);  store(epilogue(sums))
//
// Transposes and padding become the views of the loads and stores, and maps stay maps.
#include "base/util.h"
#include "lib/config/tile_order.h"
#include "lib/index/analysis.h"
#include "lib/ir/query.h"
#include "lib/ir/value_map.h"
#include "passes/graph/match.h"
#include "passes/graph/signature.h"
#include "passes/pass.h"

enum { MAX_PARTS = 2 };

// A tile to compute of some tensor of the graph.
typedef struct {
  Arena *arena;
  MlirValue origin[GEMM_RANK];
  int shape[2];
  int64_t padding;    // Before the first column.
  MlirValue sums;     // The product's own tile.
  ValueMap *computed; // By tensor: a tile for each order.
} Request;

static MlirValue emit_tile(Builder *b, const Request *request, MlirValue tensor, Order order);

static MlirValue emit_map(Builder *b, const Request *request, MlirOperation map, Order order,
                          MlirType type) {
  int count = ir_operand_count(map);
  MlirValue *inputs = ARENA_NEW(request->arena, MlirValue, count);
  for (int i = 0; i < count; i++)
    inputs[i] = emit_tile(b, request, ir_operand(map, i), order);
  MlirOperation op = ir_region_op(b, "tile.map", (Values){inputs, count}, TYPES(type), NO_ATTRS, 1);
  MlirOperation copy = mlirOperationClone(map);
  mlirRegionTakeBody(mlirOperationGetRegion(op, 0), mlirOperationGetRegion(copy, 0));
  mlirOperationDestroy(copy);
  MlirOperation yield = mlirBlockGetTerminator(ir_body(op));
  Builder end = builder_before(yield);
  ir_op(&end, "tile.yield", VALUES(ir_operand(yield, 0)), NO_TYPES, NO_ATTRS);
  mlirOperationDestroy(yield);
  return ir_result(op, 0);
}

static MlirValue emit_tile(Builder *b, const Request *request, MlirValue tensor, Order order) {
  MlirOperation op = ir_definition(tensor);
  if (ir_is(op, "graph.gemm"))
    return request->sums;
  if (ir_is(op, "graph.transpose"))
    return emit_tile(b, request, ir_operand(op, 0), order_through(op, order));

  MlirValue *tiles = (MlirValue *)value_map_get(request->computed, tensor);
  if (!tiles)
    value_map_put(request->computed, tensor,
                  tiles = ARENA_NEW(request->arena, MlirValue, GEMM_RANK * GEMM_RANK));
  MlirValue *tile = &tiles[order.at[0] * GEMM_RANK + order.at[1]];
  MlirType type =
      ir_tile_type(b->context, request->shape[0], request->shape[1], ir_element(tensor));
  if (!tile->ptr && ir_is(op, "graph.map")) {
    *tile = emit_map(b, request, op, order, type);
  } else if (!tile->ptr) {
    View view = view_in_frame(op, order);
    view = view_pad(&view, GEMM_RANK - 1, request->padding);
    *tile = ir_result(view_emit(b, "tile.load", NO_VALUES, &view, request->origin, TYPES(type)), 0);
  }
  return *tile;
}

typedef struct {
  Arena *arena;
  const GemmGraph *graph;
  const Config *config;
  MlirValue batch;
  MlirValue starts[2][MAX_PARTS]; // Of each part, along M and along N.
  int part_shape[2];
} Program;

static void place_workgroup(Builder *b, const Target *target, Program *p) {
  const GemmShape *shape = &p->graph->shape;
  const Config *config = p->config;
  TileOrder order = tile_order(shape, target, config);
  MlirValue rows = shape->dynamic_m ? ir_div(b, ir_offset(b, p->graph->m, config->tile[AXIS_M] - 1),
                                             config->tile[AXIS_M])
                                    : ir_i32(b, order.counts[1]);
  MlirValue tile[GEMM_RANK];
  tile_order_emit(b, &order, mlirBlockGetArgument(b->block, 0), rows, tile);
  p->batch = tile[0];
  for (int axis = AXIS_M; axis <= AXIS_N; axis++) {
    int64_t count = order.counts[1 + axis];
    MlirValue start = tile[1 + axis];
    if (index_range(index_of_value(p->arena, start)).high >= count)
      start = ir_min(b, start, ir_i32(b, count - 1)); // No change, but it bounds the range.
    start = ir_scale(b, start, config->tile[axis]);
    if (gemm_shifts_edge(shape, config, axis) && shape->extents[axis] % config->tile[axis] != 0)
      start = ir_min(b, start, ir_i32(b, shape->extents[axis] - config->tile[axis]));
    p->part_shape[axis] = config->tile[axis] / config->parts[axis];
    for (int part = 0; part < config->parts[axis]; part++)
      p->starts[axis][part] = ir_offset(b, start, (int64_t)part * p->part_shape[axis]);
  }
}

// K is padded in front, so that the ragged step is the first. Prefetching moves that step out of
// the loop, which then needs no mask.
static MlirOperation emit_main_loop(Builder *b, const Program *p) {
  const Config *config = p->config;
  int64_t k = p->graph->shape.extents[AXIS_K], depth = config->tile[AXIS_K];
  GabbroType sum_type = ir_element(ir_result(p->graph->gemm, 0));
  MlirType type = ir_tile_type(b->context, p->part_shape[0], p->part_shape[1], sum_type);
  MlirValue zero = ir_constant(b, ir_element_type(b->context, sum_type), 0);
  MlirValue zeros = ir_value(b, "tile.splat", VALUES(zero), type, NO_ATTRS);
  MlirValue sums[MAX_PARTS] = {zeros, zeros};
  int count = config->parts[0] * config->parts[1];

  MlirValue first = ir_i32(b, 0), limit = ir_i32(b, ceil_div(k, depth)), one = ir_i32(b, 1);
  Loop loop = ir_for(b, first, limit, one, (Values){sums, count});
  MlirValue column = ir_scale(&loop.body, loop.counter, depth), operands[2][MAX_PARTS];
  for (int axis = AXIS_M; axis <= AXIS_N; axis++) {
    for (int part = 0; part < config->parts[axis]; part++) {
      Request request = {p->arena,
                         {p->batch, p->starts[axis][part], column},
                         {p->part_shape[axis], (int)depth},
                         round_up(k, depth) - k,
                         .computed = &(ValueMap){p->arena}};
      operands[axis][part] =
          emit_tile(&loop.body, &request, ir_operand(p->graph->gemm, axis), operand_orders[axis]);
    }
  }
  for (int i = 0; i < count; i++)
    sums[i] = ir_value(&loop.body, "tile.mma",
                       VALUES(operands[0][i / config->parts[1]], operands[1][i % config->parts[1]],
                              ir_carried(&loop, i)),
                       type, NO_ATTRS);
  ir_yield(&loop.body, (Values){sums, count});
  return loop.op;
}

static void emit_epilogue(Builder *b, const Program *p, MlirOperation loop) {
  for (int i = 0; i < ir_result_count(loop); i++) {
    int columns = p->config->parts[1];
    Request request = {p->arena,
                       {p->batch, p->starts[0][i / columns], p->starts[1][i % columns]},
                       {p->part_shape[0], p->part_shape[1]},
                       .sums = ir_result(loop, i),
                       .computed = &(ValueMap){p->arena}};
    for (int j = 0; j < p->graph->output_count; j++) {
      const GraphOutput *output = &p->graph->outputs[j];
      MlirValue value = emit_tile(b, &request, ir_operand(output->write, 0), output->order);
      View view = view_in_frame(output->write, output->order);
      view_emit(b, "tile.store", VALUES(value), &view, request.origin, NO_TYPES);
    }
  }
}

static Builder emit_launch(Builder *b, const GemmGraph *graph, const Kernel *kernel) {
  TileOrder order = tile_order(&graph->shape, &kernel->target, &kernel->config);
  int64_t grid[3] = {order.counts[0] * order.counts[2]};
  if (graph->shape.dynamic_m) {
    grid[1] = argument_position(graph->m);
    grid[2] = kernel->config.tile[AXIS_M];
  } else {
    grid[0] *= order.counts[1];
  }
  Resources resources;
  const MmaAtom *atom = mma_atom_named(&kernel->target, graph->shape.type, kernel->config.atom);
  gemm_resources(&graph->shape, &kernel->target, atom, &kernel->config, &resources, NULL);
  MlirOperation launch =
      ir_region_op(b, "tile.launch", NO_VALUES, NO_TYPES,
                   ATTRS({"grid", ir_array_attr(b->context, grid, graph->shape.dynamic_m ? 3 : 1)},
                         {"waves", ir_i64_attr(b->context, config_wave_count(&kernel->config))},
                         {"registers", ir_i64_attr(b->context, resources.registers)}),
                   1);
  return ir_add_block(launch, 0, TYPES(ir_int_type(b->context, 32)));
}

bool tile_pass(Kernel *kernel) {
  GemmGraph graph;
  // The configuration may have been edited since it was checked.
  if (!configure_pass(kernel) || !match_gemm(kernel->arena, kernel->function, &graph))
    return false;
  record_roles(kernel->function);
  int count;
  const MlirOperation *old = ir_list_ops(kernel->arena, ir_body(kernel->function), &count);
  Builder outside = builder_before(old[count - 1]);
  outside.location = mlirOperationGetLocation(graph.gemm);
  Builder b = emit_launch(&outside, &graph, kernel);

  Program program = {kernel->arena, &graph, &kernel->config};
  place_workgroup(&b, &kernel->target, &program);
  emit_epilogue(&b, &program, emit_main_loop(&b, &program));
  ir_erase_unused(b.block);
  for (int i = count - 2; i >= 0; i--)
    mlirOperationDestroy(old[i]);
  return true;
}
