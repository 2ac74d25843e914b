#include "passes/graph/operand.h"

#include "base/util.h"
#include "lib/index/analysis.h"
#include "lib/ir/query.h"

enum { RANK = 3 };

static int64_t at_most(const GemmShape *shape, ViewSize size) {
  return size.factor * (mlirValueIsNull(size.symbol) ? 1 : shape->extents[AXIS_M]);
}

// Whether the view is an array whose lines all start at a multiple of their length.
static bool has_whole_lines(const GemmShape *shape, const View *view, OperandShape *operand) {
  ViewSize extents[RANK], strides[RANK];
  if (!view_as_array(view, extents, strides))
    return false;
  int along = 1 + operand->contiguous;
  for (int d = 0; d < RANK && !operand->strided; d++)
    if (d != along && at_most(shape, strides[d]) % at_most(shape, extents[along]) != 0)
      return false;
  operand->line_stride = at_most(shape, strides[RANK - along]);
  return true;
}

static bool has_runs(Arena *arena, const View *view, int dimension, int length) {
  const Index *starts[RANK];
  for (int d = 0; d < RANK; d++)
    starts[d] = index_variable(arena, (MlirValue){NULL}, (Range){0, INT32_MAX},
                               d == 1 + dimension ? length : 1, false);
  return view_has_runs(arena, view, starts, dimension, length, true);
}

OperandShape operand_shape(Arena *arena, const GemmShape *shape, int axis, const View *view) {
  int contiguous = view_contiguous_dimension(view);
  OperandShape operand = {ir_element_bytes(view->buffer), contiguous < 0 ? DIM_K : contiguous,
                          contiguous < 0, .elements = 1};
  for (int d = 0; d < ir_rank(view->buffer); d++)
    operand.elements *=
        ir_extent(view->buffer, d) < 0 ? shape->extents[AXIS_M] : ir_extent(view->buffer, d);
  if (has_whole_lines(shape, view, &operand))
    return operand;

  operand.run = VECTOR_BYTES / operand.bytes;
  while (operand.run > 1 && !has_runs(arena, view, operand.contiguous, operand.run))
    operand.run /= 2;
  int64_t extents[RANK] = {shape->batch, shape->extents[axis], shape->extents[AXIS_K]};
  const Index *any[RANK];
  for (int d = 0; d < RANK; d++) // A tile can hang over an edge.
    any[d] = index_variable(arena, (MlirValue){NULL},
                            (Range){0, extents[d] - 1 + (d > 0) * TILE_MAX_EXTENT}, 1, false);
  Range offsets = index_range(index_of_affine(arena, view->offset, any, RANK));
  operand.span = offsets.high - offsets.low;
  operand.masks = view->condition_count - 2 * RANK;
  return operand;
}
