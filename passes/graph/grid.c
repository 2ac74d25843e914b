// The launches around a tile program. Where workgroups split K, they store their sums in a
// workspace, and a second launch adds those and runs the epilogue.
#include "base/util.h"
#include "lib/config/tile_order.h"
#include "lib/frontend/graph.h"
#include "lib/index/analysis.h"
#include "passes/graph/program.h"
#include "passes/graph/signature.h"
#include "passes/graph/softmax.h"

static MlirValue tile_rows(Builder *b, const Program *p, const Config *config) {
  int64_t side = (int64_t)config->tile[AXIS_M] * config->cluster[AXIS_M];
  MlirValue m =
      p->graph->shape.dynamic_m ? p->graph->m : ir_i32(b, p->graph->shape.extents[AXIS_M]);
  return ir_div(b, ir_offset(b, m, side - 1), side);
}

// `number` counts clusters, and `rank` is the workgroup's place in its own.
static Place place_tile(Builder *b, const Program *p, const Config *config, MlirValue number,
                        MlirValue rank) {
  const GemmShape *shape = &p->graph->shape;
  TileOrder order = tile_order(shape, p->target, config);
  MlirValue tile[GEMM_RANK];
  tile_order_emit(b, &order, number, tile_rows(b, p, config), tile);
  Place place = {tile[0]};
  for (int axis = AXIS_M; axis <= AXIS_N; axis++) {
    int64_t count = order.counts[1 + axis];
    MlirValue start = tile[1 + axis];
    if (index_range(index_of_value(p->arena, start)).high >= count)
      start = ir_min(b, start, ir_i32(b, count - 1)); // No change, but it bounds the range.
    if (config->cluster[axis] > 1)
      start = ir_add(b, ir_scale(b, start, config->cluster[axis]), rank);
    start = ir_scale(b, start, config->tile[axis]);
    int64_t side = (int64_t)config->tile[axis] * config->cluster[axis];
    if (gemm_shifts_edge(shape, config, axis) && shape->extents[axis] % side != 0)
      start = ir_min(b, start, ir_i32(b, shape->extents[axis] - config->tile[axis]));
    place.starts[axis] = start;
  }
  return place;
}

// A launch with `each` workgroups for every tile of the configuration, or with `fixed` if not 0.
static Builder emit_launch(Builder *b, const Program *p, const Config *config, int64_t each,
                           int64_t fixed, int waves) {
  TileOrder order = tile_order(&p->graph->shape, p->target, config);
  bool dynamic = p->graph->shape.dynamic_m && !fixed;
  int64_t grid[3] = {
      fixed ? fixed : each * order.counts[0] * order.counts[2] * (dynamic ? 1 : order.counts[1]),
      dynamic ? argument_position(p->graph->m) : 0, config->tile[AXIS_M]};
  MlirOperation launch =
      ir_region_op(b, "tile.launch", NO_VALUES, NO_TYPES,
                   ATTRS({"grid", ir_array_attr(b->context, grid, dynamic ? 3 : 1)},
                         {"waves", ir_i64_attr(b->context, waves)}),
                   1);
  return ir_add_block(launch, 0, TYPES(ir_int_type(b->context, 32)));
}

// Each cluster takes every so many tiles, until they run out.
static void emit_rounds(Builder *b, const Program *p, int64_t clusters) {
  TileOrder order = tile_order(&p->graph->shape, p->target, p->config);
  int size = config_cluster_size(p->config);
  MlirValue workgroup = mlirBlockGetArgument(b->block, 0);
  MlirValue cluster = ir_div(b, workgroup, size), rank = ir_mod(b, workgroup, size);
  MlirValue total = ir_scale(b, tile_rows(b, p, p->config), order.counts[0] * order.counts[2]);
  // Where tiles grow shorter, every other round deals them out from the other end.
  MlirValue turns[] = {cluster,
                       order.rows_reversed ? ir_sub(b, ir_i32(b, clusters - 1), cluster) : cluster};
  MlirValue last_turn = turns[order.counts[0] * order.counts[1] * order.counts[2] / clusters % 2];
  MlirValue rounds = ir_div(b, ir_sub(b, ir_offset(b, total, clusters - 1), last_turn), clusters);
  MlirValue first = ir_i32(b, 0), one = ir_i32(b, 1);
  Loop loop = ir_for(b, first, rounds, one, VALUES(first));
  Builder *body = &loop.body;
  MlirValue turn =
      order.rows_reversed
          ? ir_select(body, ir_less(body, ir_mod(body, loop.counter, 2), one), turns[0], turns[1])
          : cluster;
  MlirValue number = ir_add(body, turn, ir_scale(body, loop.counter, clusters));
  number = ir_min(body, number, ir_offset(body, total, -1)); // It only bounds the range.
  Place place = place_tile(body, p, p->config, number, rank);
  MlirValue steps = p->emit_tile(body, p, &place);
  ir_yield(&loop.body, VALUES(ir_add(&loop.body, ir_carried(&loop, 0), steps)));
}

static MlirOperation emit_tiles(Builder *outside, const Program *p) {
  const Config *config = p->config;
  int size = config_cluster_size(config);
  int64_t clusters = persistent_clusters(&p->graph->shape, p->target, config);
  Builder b = emit_launch(outside, p, config, 1, clusters * size, config_wave_count(config));
  MlirOperation launch = mlirBlockGetParentOperation(b.block);
  ir_set_attr(launch, "registers", ir_i64_attr(b.context, p->resources.registers));
  int64_t per_core = ceil_div(launch_max_grid(launch) * p->target->family->units_per_core,
                              p->target->compute_units);
  ir_set_attr(launch, "resident", ir_i64_attr(b.context, min64(per_core, p->resources.resident)));
  if (size > 1)
    ir_set_attr(launch, "cluster", ir_i64_attr(b.context, size));
  if (clusters > 0) {
    emit_rounds(&b, p, clusters);
  } else {
    Place place = place_tile(&b, p, config, mlirBlockGetArgument(b.block, 0), (MlirValue){NULL});
    p->emit_tile(&b, p, &place);
  }
  ir_erase_unused(b.block);
  return launch;
}

// Some of the parts in one of the workspaces. Without the pins LLVM would build all their
// descriptors first, and spill them.
static void load_parts(Builder *b, const Program *p, const Window *window, bool is_column,
                       int first, int count, MlirValue *out_parts) {
  enum { LOADS_BETWEEN_PINS = 8 };
  MlirType type =
      ir_tile_type(b->context, window->shape[0], is_column ? 1 : window->shape[1], p->sum_type);
  MlirValue start = ir_scale(b, window->origin[0], p->config->split),
            column = is_column ? ir_i32(b, 0) : window->origin[2];
  for (int i = 0; i < count; i++) {
    MlirValue origin[] = {ir_offset(b, start, first + i), window->origin[1], column};
    if (i % LOADS_BETWEEN_PINS == 0 && first + i > 0)
      ir_op(b, "tile.pin", NO_VALUES, NO_TYPES, NO_ATTRS);
    out_parts[i] = ir_result(
        view_emit(b, "tile.load", NO_VALUES, &p->workspaces[is_column], origin, TYPES(type)), 0);
  }
}

static void merge_parts(Builder *b, const Program *p, const Window *window,
                        MlirValue out_results[2]) {
  enum { LOADS_IN_FLIGHT = 32 };
  int split = p->config->split;
  bool softmax = p->workspaces[1].buffer.ptr;
  MlirValue *logarithms = ARENA_NEW(p->arena, MlirValue, split), parts[LOADS_IN_FLIGHT],
            sums = {NULL};
  Merger merger = {0};
  load_parts(b, p, window, true, 0, softmax ? split : 0, logarithms);
  for (int done = 0; done < split; done += LOADS_IN_FLIGHT) {
    int count = min_int(split - done, LOADS_IN_FLIGHT);
    load_parts(b, p, window, false, done, count, parts);
    if (softmax && done == 0)
      merger = softmax_merge_begin(b, logarithms, split);
    for (int i = 0; i < count; i++)
      sums = softmax    ? softmax_merge_add(b, &merger, logarithms[done + i], parts[i], sums)
             : sums.ptr ? tile_add(b, sums, parts[i])
                        : parts[i];
  }
  out_results[0] = sums;
  if (softmax)
    softmax_merge_end(b, &merger, sums, out_results);
}

static MlirOperation emit_merge(Builder *outside, const Program *p) {
  MergePieces pieces = merge_pieces(&p->graph->shape, p->target, p->config);
  int each = pieces.counts[0] * pieces.counts[1];
  Builder b = emit_launch(outside, p, &pieces.whole, each, 0, pieces.waves);
  MlirValue workgroup = mlirBlockGetArgument(b.block, 0), piece = ir_mod(&b, workgroup, each);
  Place place = place_tile(&b, p, &pieces.whole, ir_div(&b, workgroup, each), (MlirValue){NULL});
  Window window = {{place.batch}, {pieces.sides[0], pieces.sides[1]}};
  for (int axis = AXIS_M; axis <= AXIS_N; axis++) {
    MlirValue along =
        axis == AXIS_M ? ir_div(&b, piece, pieces.counts[1]) : ir_mod(&b, piece, pieces.counts[1]);
    window.origin[1 + axis] =
        ir_add(&b, place.starts[axis], ir_scale(&b, along, pieces.sides[axis]));
  }

  MlirValue results[2];
  merge_parts(&b, p, &window, results);
  emit_outputs(p->arena, &b, p->graph, &window, results, false);
  ir_erase_unused(b.block);
  return mlirBlockGetParentOperation(b.block);
}

// It lies as the first output does, in lines of whole vectors; or it is a column.
static View emit_workspace(Builder *b, const Program *p, bool is_column) {
  const GemmShape *shape = &p->graph->shape;
  int along = is_column ? AXIS_N : shape->store_axis;
  int64_t sides[] = {shape->batch * p->config->split, shape->extents[1 - along],
                     is_column ? 1 : round_up(shape->extents[along], VECTOR_BYTES / 4)};
  MlirType type = graph_buffer_type(b->context, p->sum_type, sides, GEMM_RANK);
  View view = view_of_buffer(ir_value(b, "tile.workspace", NO_VALUES, type, NO_ATTRS), NO_VALUES);
  return view_transpose(&view, (int64_t[]){0, 2 - along, 1 + along});
}

void emit_results(Builder *b, const Program *p, Window window, Values results) {
  for (int i = 0; p->workspaces[0].buffer.ptr && i < results.count; i++) {
    view_emit(b, "tile.store", VALUES(results.items[i]), &p->workspaces[i], window.origin,
              NO_TYPES);
    window.origin[2] = ir_i32(b, 0);
  }
  if (p->workspaces[0].buffer.ptr)
    return;
  window.origin[0] = ir_div(b, window.origin[0], p->config->split);
  emit_outputs(p->arena, b, p->graph, &window, results.items, p->config->merge == MERGE_ATOMIC);
}

void emit_launches(Builder *b, Program *p, bool is_then) {
  bool merges = p->config->split > 1 && p->config->merge == MERGE_WORKSPACE;
  for (int i = 0; merges && i < ir_result_count(p->graph->product); i++)
    p->workspaces[i] = emit_workspace(b, p, i > 0);
  MlirOperation launches[2] = {emit_tiles(b, p)};
  if (merges)
    launches[1] = emit_merge(b, p);
  for (int i = 0; is_then && i <= merges; i++)
    ir_set_attr(launches[i], "then", mlirUnitAttrGet(b->context));
}
