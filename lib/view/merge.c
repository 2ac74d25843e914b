#include "lib/view/merge.h"

#include "lib/index/analysis.h"
#include "lib/ir/query.h"
#include "lib/view/affine.h"

void merge_append(Merge *merge, int dimension, int64_t extent) {
  if (extent == 1)
    return;
  merge->digits[merge->count].dimension = dimension;
  merge->digits[merge->count++].extent = extent;
}

int64_t merge_extent(const Merge *merge) {
  int64_t extent = 1;
  for (int i = 0; i < merge->count; i++)
    if (__builtin_mul_overflow(extent, merge->digits[i].extent, &extent))
      return INT64_MAX;
  return extent;
}

typedef struct {
  Arena arena;
  const View *view;
  const Index *ranges[VIEW_MAX_DIGITS]; // Each old coordinate, as any value that it can have.
  // Each old coordinate in terms of the new. For the offset, the last of a row of digits that lie
  // as they count stands for all of them.
  MlirAffineExpr exact[VIEW_MAX_DIGITS], for_offset[VIEW_MAX_DIGITS];
} Merger;

static const Index *evaluate(Merger *m, MlirAffineExpr expression) {
  return index_of_affine(&m->arena, expression, m->ranges, m->view->rank);
}

// Whether the offset depends on a dimension only by a multiple of it.
static bool has_stride(Merger *m, int dimension, int64_t *out_stride) {
  const Index *any = m->ranges[dimension], *here = evaluate(m, m->view->offset);
  m->ranges[dimension] = index_offset(&m->arena, any, 1);
  const Index *step = index_sub(&m->arena, evaluate(m, m->view->offset), here);
  m->ranges[dimension] = any;
  *out_stride = step->constant;
  return step->count == 0;
}

static bool lie_as_they_count(Merger *m, const Merge *merge, int inner) {
  int64_t strides[2];
  return has_stride(m, merge->digits[inner - 1].dimension, &strides[0]) &&
         has_stride(m, merge->digits[inner].dimension, &strides[1]) &&
         strides[0] == (__int128)strides[1] * merge->digits[inner].extent;
}

// The digits `first` to `last` of x, as a number. The first digit of all takes what is left.
static MlirAffineExpr digits_of(MlirAffineExpr x, const Merge *merge, int first, int last) {
  int64_t below = 1, extent = 1;
  for (int i = first; i < merge->count; i++)
    *(i > last ? &below : &extent) *= merge->digits[i].extent;
  x = affine_div(x, below);
  return first == 0 ? x : affine_mod(x, extent);
}

static void split_coordinate(Merger *m, MlirAffineExpr x, const Merge *merge) {
  for (int i = 0, first = 0; i < merge->count; i++) {
    m->exact[merge->digits[i].dimension] = digits_of(x, merge, i, i);
    if (i + 1 < merge->count && lie_as_they_count(m, merge, i + 1))
      continue;
    m->for_offset[merge->digits[i].dimension] = digits_of(x, merge, first, i);
    first = i + 1;
  }
}

View view_merge(const View *view, int rank, const Merge *merges) {
  MlirContext context = mlirValueGetContext(view->buffer);
  Merger m = {.view = view};
  for (int d = 0; d < view->rank; d++) {
    m.ranges[d] = index_constant(&m.arena, 0);
    m.exact[d] = m.for_offset[d] = mlirAffineConstantExprGet(context, 0);
  }
  for (int d = 0; d < rank; d++)
    for (int i = 0; i < merges[d].count; i++)
      m.ranges[merges[d].digits[i].dimension] = index_variable(
          &m.arena, (MlirValue){NULL}, (Range){0, merges[d].digits[i].extent - 1}, 1, false);
  for (int d = 0; d < rank; d++)
    split_coordinate(&m, mlirAffineDimExprGet(context, d), &merges[d]);

  View result = {view->buffer, rank, .offset = view_embed(view, rank, m.for_offset).offset};
  for (int d = 0; d < rank; d++) {
    MlirAffineExpr x = mlirAffineDimExprGet(context, d);
    view_bound(&result, x, mlirAffineConstantExprGet(context, merge_extent(&merges[d])));
    // A dimension of one element can have any stride. This one is as aligned as the others.
    if (merges[d].count == 0)
      result.offset = affine_add(result.offset, x, ir_element_count(view->buffer, 1));
  }
  // Within those bounds, most of the old conditions always hold.
  View exact = view_embed(view, rank, m.exact);
  for (int i = 0; i < view->condition_count; i++)
    if (index_range(evaluate(&m, view->conditions[i])).low < 0)
      result.conditions[result.condition_count++] = exact.conditions[i];
  arena_release(&m.arena);
  return result;
}

View view_clip(const View *view, const int64_t *extents) {
  Merge merges[GABBRO_MAX_RANK] = {0};
  for (int d = 0; d < view->rank; d++)
    merge_append(&merges[d], d, extents[d]);
  return view_merge(view, view->rank, merges);
}
