// The tile program of one product:
//
//   sums = 0;  for each step: sums = mma(load(A), load(B), sums);  store(epilogue(sums))
//
// In a skinny product each wave runs that loop over its own share of K, and the waves' sums are
// then added.
#include "base/util.h"
#include "passes/graph/program.h"

enum { MAX_PARTS = 2 };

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
MlirOperation emit_main_loop(Builder *b, const Program *p, const Window *parts) {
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

MlirValue emit_gemm_tile(Builder *b, const Program *p, const Place *place) {
  const Config *config = p->config;
  Window parts[MAX_PARTS] = {0};
  int count = config->parts[0] * config->parts[1];
  for (int i = 0; i < count; i++)
    parts[i] = window_of_part(b, config, place, i);
  MlirOperation loop = emit_main_loop(b, p, parts);
  for (int i = 0; i < count; i++) {
    MlirValue sums = ir_result(loop, i);
    if (config->kwaves > 1)
      sums = ir_value(b, "tile.sum_waves", VALUES(sums), mlirValueGetType(sums), NO_ATTRS);
    emit_results(b, p, parts[i], VALUES(sums));
  }
  return ir_operand(loop, 1);
}
