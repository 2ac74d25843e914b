#include "passes/output_tiles.h"

#include "base/util.h"
#include "passes/kernel.h"

// The problem with the sizes that it has in this run.
static GemmShape shape_for(const Tiling *tiling, const GabbroValue *values) {
  GemmShape shape = tiling->shape;
  if (shape.dynamic_m)
    shape.extents[AXIS_M] = values[tiling->m_argument].scalar;
  return shape;
}

void output_tile_counts(const GabbroKernel *kernel, const GabbroValue *values,
                        int64_t out_counts[OUTPUT_TILE_RANK]) {
  GemmShape shape = shape_for(&kernel->tiling, values);
  out_counts[0] = shape.batch;
  for (int axis = AXIS_M; axis <= AXIS_N; axis++)
    out_counts[1 + axis] = ceil_div(shape.extents[axis], kernel->tiling.config.tile[axis]);
}

typedef struct {
  const Tiling *tiling;
  int64_t values[GEMM_RANK + 1]; // Of its variables.
} Point;

static int64_t value_at(const Factor *factor, void *user) {
  const Point *point = user;
  int i = 0;
  while (i < GEMM_RANK && point->tiling->variables[i]->terms[0].factor != factor)
    i++;
  return point->values[i];
}

static bool is_valid(const ViewElement *element, Point *point) {
  bool valid = !element->never_valid;
  for (int i = 0; valid && i < element->condition_count; i++)
    valid = index_evaluate(element->conditions[i], value_at, point) >= 0;
  return valid;
}

size_t output_tile_elements(const GabbroKernel *kernel, const GabbroValue *values,
                            const int64_t tile[OUTPUT_TILE_RANK], int argument,
                            int64_t *out_offsets, size_t capacity) {
  const Tiling *tiling = &kernel->tiling;
  const ViewElement *element = tiling->elements[argument];
  GemmShape shape = shape_for(tiling, values);
  int64_t starts[2], ends[2];
  for (int axis = AXIS_M; axis <= AXIS_N; axis++) {
    int side = tiling->config.tile[axis];
    ends[axis] = min64((tile[1 + axis] + 1) * side, shape.extents[axis]);
    starts[axis] =
        gemm_shifts_edge(&shape, &tiling->config, axis) ? ends[axis] - side : tile[1 + axis] * side;
  }
  size_t count = 0;
  for (int64_t row = starts[0]; row < ends[0]; row++) {
    for (int64_t column = starts[1]; column < ends[1]; column++) {
      Point point = {tiling, {tile[0], row, column, shape.extents[AXIS_M]}};
      if (!is_valid(element, &point))
        continue;
      if (count < capacity)
        out_offsets[count] = index_evaluate(element->offset, value_at, &point);
      count++;
    }
  }
  return count;
}

size_t output_tile_workgroups(const GabbroKernel *kernel, const GabbroValue *values,
                              const int64_t tile[OUTPUT_TILE_RANK], int launch, uint32_t *out_ids,
                              size_t capacity) {
  const Tiling *tiling = &kernel->tiling;
  const Config *config = &tiling->config;
  GemmShape shape = shape_for(tiling, values);
  size_t count = 0;
  if (launch == 0) {
    TileOrder order = tile_order(&shape, &tiling->target, config);
    int64_t clusters = persistent_clusters(&tiling->shape, &tiling->target, config);
    int size = config_cluster_size(config);
    for (int i = 0; i < config->split * size; i++, count++) {
      int64_t at[] = {tile[0] * config->split + i / size, tile[1] / config->cluster[0],
                      tile[2] / config->cluster[1]};
      int64_t number = tile_order_workgroup(&order, at);
      if (count < capacity)
        out_ids[count] = (uint32_t)((clusters ? number % clusters : number) * size + i % size);
    }
  } else if (launch < gabbro_plan_launch_count(kernel->plan)) {
    MergePieces pieces = merge_pieces(&tiling->shape, &tiling->target, config);
    TileOrder order = tile_order(&shape, &tiling->target, &pieces.whole);
    int each = pieces.counts[0] * pieces.counts[1];
    for (int i = 0; i < each; i++, count++)
      if (count < capacity)
        out_ids[count] = (uint32_t)(tile_order_workgroup(&order, tile) * each + i);
  }
  return count;
}
