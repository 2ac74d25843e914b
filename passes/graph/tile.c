// gabbro-tile: a graph becomes a tile program, which for a GEMM is
//
//   sums = 0;  for each step: sums = mma(load(A), load(B), sums);  store(epilogue(sums))
//
// In a skinny product each wave runs that loop over its own share of K, and the waves' sums are
// then added. Where workgroups split K, they store their sums in a workspace, and a second launch
// adds those and runs the epilogue.
#include "base/util.h"
#include "lib/config/tile_order.h"
#include "lib/frontend/graph.h"
#include "lib/index/analysis.h"
#include "lib/ir/query.h"
#include "passes/graph/frames.h"
#include "passes/graph/signature.h"
#include "passes/graph/tiles.h"
#include "passes/pass.h"

enum { MAX_PARTS = 2 };

typedef struct {
  Arena *arena;
  const Target *target;
  const GemmGraph *graph;
  const Config *config;
  Resources resources;
  GabbroType sum_type;
  View workspace; // [batch x split, M, N], if there is one.
} Program;

// Where a tile lies. Each part of a split K counts as a batch of its own.
typedef struct {
  MlirValue batch, starts[2];
} Place;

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

static Window window_of_part(Builder *b, const Config *config, const Place *place, int part) {
  Window window = {{place->batch}};
  for (int axis = AXIS_M; axis <= AXIS_N; axis++) {
    window.shape[axis] = config->tile[axis] / config->parts[axis];
    int64_t offset = config->parts[axis] > 1 ? (int64_t)part * window.shape[axis] : 0;
    window.origin[1 + axis] = ir_offset(b, place->starts[axis], offset);
  }
  return window;
}

// One product for each part, over the columns of `depth`. An operand that the parts share is loaded
// once.
static void emit_products(Builder *b, const Program *p, const Window *parts, const Window *depth,
                          MlirValue *sums) {
  const Config *config = p->config;
  MlirValue operands[2][MAX_PARTS];
  for (int axis = AXIS_M; axis <= AXIS_N; axis++) {
    for (int part = 0; part < config->parts[axis]; part++) {
      Window window = *depth;
      window.origin[1] = parts[part].origin[1 + axis];
      window.shape[DIM_ROWS] = parts[part].shape[axis];
      window.run = p->resources.runs[axis];
      operands[axis][part] = emit_operand(p->arena, b, p->graph, axis, &window);
    }
  }
  for (int i = 0; i < config->parts[0] * config->parts[1]; i++)
    sums[i] = ir_value(
        b, "tile.mma",
        VALUES(operands[0][i / config->parts[1]], operands[1][i % config->parts[1]], sums[i]),
        mlirValueGetType(sums[i]), NO_ATTRS);
}

// Each lane has a row of the tile, with a column of each factor for every term of every sum.
static MlirValue emit_dots(Builder *b, const Program *p, const Window *results, MlirValue term,
                           MlirValue sums) {
  int count = results->shape[AXIS_N];
  Window window = {{results->origin[0], results->origin[1], ir_scale(b, term, count)},
                   {results->shape[AXIS_M], p->config->tile[AXIS_K] * count}};
  MlirValue second = emit_operand(p->arena, b, p->graph, 1, &window);
  MlirValue first = emit_operand(p->arena, b, p->graph, 0, &window);
  return ir_value(b, "tile.dot", VALUES(first, second, sums), mlirValueGetType(sums), NO_ATTRS);
}

// K is padded in front, so that the ragged step is the first. Prefetching moves that step out of
// the loop, which then needs no mask. Bulk copies need no masks, and fetch no further than they
// must.
static MlirOperation emit_main_loop(Builder *b, const Program *p, const Window *parts) {
  const Config *config = p->config;
  int64_t k = p->graph->shape.extents[AXIS_K], depth = config->tile[AXIS_K];
  int64_t steps = gemm_steps(&p->graph->shape, config);
  bool bulk = config->copy == COPY_BULK;
  int slices = config->copy == COPY_NONE ? config->slices : 1;
  Window window = {{ir_div(b, parts->origin[0], config->split)},
                   {0, (int)depth / slices / config->kwaves},
                   bulk ? 0 : round_up(k, depth) - k};
  bool skips = gemm_skips_taps(&p->graph->shape, config);
  int64_t tap_steps = p->graph->shape.tap_depth / depth;
  PhaseTaps taps = skips ? emit_phase_taps(b, &p->graph->conv, window.origin[0]) : (PhaseTaps){0};
  MlirValue limit =
      skips ? ir_div(b, ir_offset(b, ir_scale(b, taps.total, tap_steps), config->split - 1),
                     config->split)
            : ir_i32(b, steps);
  MlirValue first_step = ir_mul(b, ir_mod(b, parts->origin[0], config->split), limit);
  if (config->split > 1 && !bulk && !skips)
    window.end = ir_offset(b, ir_scale(b, first_step, depth), steps * depth);
  MlirValue own = ir_i32(b, 0);
  if (config->kwaves > 1)
    own = ir_scale(b, ir_value(b, "tile.wave", NO_VALUES, mlirValueGetType(own), NO_ATTRS),
                   window.shape[DIM_K]);

  MlirType type = ir_tile_type(b->context, parts->shape[0], parts->shape[1], p->sum_type);
  MlirValue zero = ir_constant(b, ir_element_type(b->context, p->sum_type), 0);
  MlirValue zeros = ir_value(b, "tile.splat", VALUES(zero), type, NO_ATTRS);
  MlirValue sums[MAX_PARTS] = {zeros, zeros};
  int count = config->parts[0] * config->parts[1];
  MlirValue first = ir_i32(b, 0), one = ir_i32(b, 1);
  Loop loop = ir_for(b, first, limit, one, (Values){sums, count});
  for (int i = 0; i < count; i++)
    sums[i] = ir_carried(&loop, i);
  MlirValue step = ir_add(&loop.body, first_step, loop.counter);
  if (skips) {
    MlirValue tap =
        emit_tap_number(&loop.body, &p->graph->conv, &taps, ir_div(&loop.body, step, tap_steps));
    tap = ir_scale(&loop.body, tap, tap_steps);
    step = ir_add(&loop.body, tap, ir_mod(&loop.body, step, tap_steps));
  }
  MlirValue column = ir_add(&loop.body, own, ir_scale(&loop.body, step, depth));
  if (config->copy == COPY_LANES)
    sums[0] = emit_dots(&loop.body, p, parts, column, sums[0]);
  for (int slice = 0; config->copy != COPY_LANES && slice < slices; slice++) {
    window.origin[2] = ir_offset(&loop.body, column, slice * depth / slices);
    emit_products(&loop.body, p, parts, &window, sums);
  }
  ir_yield(&loop.body, (Values){sums, count});
  return loop.op;
}

// Returns how many steps it takes.
static MlirValue emit_gemm_tile(Builder *b, const Program *p, MlirValue number, MlirValue rank) {
  const Config *config = p->config;
  Place place = place_tile(b, p, config, number, rank);
  Window parts[MAX_PARTS] = {0};
  int count = config->parts[0] * config->parts[1];
  for (int i = 0; i < count; i++)
    parts[i] = window_of_part(b, config, &place, i);
  MlirOperation loop = emit_main_loop(b, p, parts);
  for (int i = 0; i < count; i++) {
    MlirValue sums = ir_result(loop, i);
    if (config->kwaves > 1)
      sums = ir_value(b, "tile.sum_waves", VALUES(sums), mlirValueGetType(sums), NO_ATTRS);
    if (!mlirValueIsNull(p->workspace.buffer)) {
      view_emit(b, "tile.store", VALUES(sums), &p->workspace, parts[i].origin, NO_TYPES);
      continue;
    }
    parts[i].origin[0] = ir_div(b, place.batch, config->split);
    emit_outputs(p->arena, b, p->graph, &parts[i], sums, config->merge == MERGE_ATOMIC);
  }
  return ir_operand(loop, 1);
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
  MlirValue rounds = ir_div(b, ir_sub(b, ir_offset(b, total, clusters - 1), cluster), clusters);
  MlirValue first = ir_i32(b, 0), one = ir_i32(b, 1);
  Loop loop = ir_for(b, first, rounds, one, VALUES(first));
  MlirValue number = ir_add(&loop.body, cluster, ir_scale(&loop.body, loop.counter, clusters));
  number =
      ir_min(&loop.body, number, ir_offset(&loop.body, total, -1)); // It only bounds the range.
  MlirValue steps = emit_gemm_tile(&loop.body, p, number, rank);
  ir_yield(&loop.body, VALUES(ir_add(&loop.body, ir_carried(&loop, 0), steps)));
}

static void emit_gemm(Builder *outside, const Program *p) {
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
  if (clusters > 0)
    emit_rounds(&b, p, clusters);
  else
    emit_gemm_tile(&b, p, mlirBlockGetArgument(b.block, 0), (MlirValue){NULL});
  ir_erase_unused(b.block);
}

// Without the pins LLVM would build all the descriptors first, and spill them.
static void emit_merge(Builder *outside, const Program *p) {
  enum { LOADS_IN_FLIGHT = 32, LOADS_BETWEEN_PINS = 8 };
  MergePieces pieces = merge_pieces(&p->graph->shape, p->target, p->config);
  int each = pieces.counts[0] * pieces.counts[1], split = p->config->split;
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

  MlirType type = ir_tile_type(b.context, pieces.sides[0], pieces.sides[1], p->sum_type);
  MlirValue first = ir_scale(&b, place.batch, split), sums = {NULL};
  for (int done = 0; done < split; done += LOADS_IN_FLIGHT) {
    MlirValue parts[LOADS_IN_FLIGHT];
    int count = min_int(split - done, LOADS_IN_FLIGHT);
    for (int i = 0; i < count; i++) {
      MlirValue origin[] = {ir_offset(&b, first, done + i), window.origin[1], window.origin[2]};
      if (i % LOADS_BETWEEN_PINS == 0 && done + i > 0)
        ir_op(&b, "tile.pin", NO_VALUES, NO_TYPES, NO_ATTRS);
      parts[i] =
          ir_result(view_emit(&b, "tile.load", NO_VALUES, &p->workspace, origin, TYPES(type)), 0);
    }
    for (int i = 0; i < count; i++)
      sums = sums.ptr ? tile_add(&b, sums, parts[i]) : parts[i];
  }
  emit_outputs(p->arena, &b, p->graph, &window, sums, false);
  ir_erase_unused(b.block);
}

// It lies as the first output does, in lines of whole vectors.
static View emit_workspace(Builder *b, const Program *p) {
  const GemmShape *shape = &p->graph->shape;
  int along = shape->store_axis;
  int64_t sides[] = {shape->batch * p->config->split, shape->extents[1 - along],
                     round_up(shape->extents[along], VECTOR_BYTES / 4)};
  MlirType type = mlirMemRefTypeContiguousGet(ir_element_type(b->context, p->sum_type), GEMM_RANK,
                                              sides, mlirAttributeGetNull());
  View view = view_of_buffer(ir_value(b, "tile.workspace", NO_VALUES, type, NO_ATTRS), NO_VALUES);
  return view_transpose(&view, (int64_t[]){0, 2 - along, 1 + along});
}

bool tile_pass(Kernel *kernel) {
  GemmGraph graph;
  // The configuration may have been edited since it was checked.
  if (!configure_pass(kernel) || !match_gemm(kernel->arena, kernel->function, &graph))
    return false;
  GabbroError error;
  if (!graph_frame(kernel->arena, &graph, &kernel->target, &kernel->config, &error))
    return ir_fail(kernel->function, "%s", error.message);
  record_roles(kernel->function);
  int count;
  const MlirOperation *old = ir_list_ops(kernel->arena, ir_body(kernel->function), &count);
  Builder b = builder_before(old[count - 1]);
  b.location = mlirOperationGetLocation(graph.product);

  const Config *config = &kernel->config;
  Program p = {kernel->arena, &kernel->target, &graph, config,
               .sum_type = ir_element(ir_result(graph.product, 0))};
  const MmaAtom *atom = mma_atom_named(p.target, graph.shape.type, config->atom);
  gemm_resources(&graph.shape, p.target, atom, config, &p.resources, NULL);
  bool merges = config->split > 1 && config->merge == MERGE_WORKSPACE;
  if (merges)
    p.workspace = emit_workspace(&b, &p);
  emit_gemm(&b, &p);
  if (merges)
    emit_merge(&b, &p);
  for (int i = count - 2; i >= 0; i--)
    mlirOperationDestroy(old[i]);
  return true;
}
