#include "lib/view/affine.h"
#include "passes/graph/match.h"

MlirValue access_buffer(MlirOperation access) {
  return ir_is(access, "tile.workspace") ? ir_result(access, 0)
                                         : ir_operand(access, ir_is(access, "graph.write"));
}

static View view_of_access(MlirOperation access, Order order) {
  int first = ir_is(access, "graph.write") + 1, count = 0;
  MlirValue sizes[GABBRO_MAX_RANK];
  for (; first + count < ir_operand_count(access); count++)
    sizes[count] = ir_operand(access, first + count);
  View view = view_of_buffer(access_buffer(access), (Values){sizes, count});
  view = view_transpose(&view, order.at);
  MlirAffineExpr old[GABBRO_MAX_RANK];
  for (int d = 0; d < view.rank; d++)
    old[d] = affine_div(mlirAffineDimExprGet(mlirOperationGetContext(access), d), order.repeats[d]);
  return view_embed(&view, view.rank, old);
}

// One number for each row, as a column.
static View as_column(const View *view) {
  MlirAffineExpr dimensions[GEMM_RANK];
  for (int d = 0; d < GEMM_RANK; d++)
    dimensions[d] = mlirAffineDimExprGet(mlirValueGetContext(view->buffer), d);
  View column = view_embed(view, GEMM_RANK, dimensions);
  view_bound(&column, dimensions[2], affine_constant_like(dimensions[2], 1));
  return column;
}

static View fold_heads(const View *view, const Heads *heads, int64_t splits, int64_t batches,
                       int64_t columns) {
  enum { BATCH, SPLIT, HEAD, QUERY, COLUMN, DIGITS };
  MlirAffineExpr digits[DIGITS];
  for (int d = 0; d < DIGITS; d++)
    digits[d] = mlirAffineDimExprGet(mlirValueGetContext(view->buffer), d);
  MlirAffineExpr head = affine_add(digits[HEAD], digits[BATCH], heads->folded);
  View by_digit = view_embed(
      view, DIGITS,
      (MlirAffineExpr[]){affine_add(digits[SPLIT], head, splits), digits[QUERY], digits[COLUMN]});
  Merge merges[GEMM_RANK] = {0};
  merge_append(&merges[0], BATCH, batches / splits / heads->folded);
  merge_append(&merges[0], SPLIT, splits);
  merge_append(&merges[1], HEAD, heads->folded);
  merge_append(&merges[1], QUERY, heads->queries);
  merge_append(&merges[2], COLUMN, columns);
  return view_merge(&by_digit, GEMM_RANK, merges);
}

View view_in_frame(const GemmGraph *graph, int which, MlirOperation access, Order order) {
  View view = view_of_access(access, order);
  if (ir_is(graph->product, "graph.conv") && !(which == GEMM_RESULT && graph->passed.ptr))
    return conv_view(&graph->conv, which, &view);
  int64_t extents[GEMM_RANK] = {1, 1, 1};
  for (int d = 0; d < view.rank; d++)
    extents[d] = ir_extent(view.buffer, (int)order.at[d]) * order.repeats[d];
  if (view.rank < GEMM_RANK)
    view = as_column(&view);
  const Heads *heads = &graph->heads;
  if (which == 1 && heads->shared > 1) {
    MlirAffineExpr old[GEMM_RANK];
    for (int d = 0; d < GEMM_RANK; d++)
      old[d] = affine_scale(mlirAffineDimExprGet(mlirOperationGetContext(access), d),
                            d == 0 ? heads->shared : 1);
    return view_embed(&view, GEMM_RANK, old);
  }
  return heads->folded > 1 ? fold_heads(&view, heads, heads->splits, extents[0], extents[2]) : view;
}
