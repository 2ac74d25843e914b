#include "passes/graph/match.h"

#include "base/util.h"
#include "lib/frontend/limits.h"
#include "lib/ir/query.h"
#include "lib/ir/value_map.h"

#include "passes/graph/signature.h"

#include <string.h>

const Order same_order = {{0, 1, 2, 3, 4, 5, 6, 7}};

Order order_through(MlirOperation transpose, Order order) {
  Order permutation = same_order;
  ir_as_array(ir_attr(transpose, "permutation"), permutation.at, GABBRO_MAX_RANK);
  for (int i = 0; i < GABBRO_MAX_RANK; i++)
    order.at[i] = permutation.at[order.at[i]];
  return order;
}

static Order order_after(MlirOperation transpose, Order source) {
  Order through = order_through(transpose, same_order), result = source;
  for (int i = 0; i < GABBRO_MAX_RANK; i++)
    for (int j = 0; j < GABBRO_MAX_RANK; j++)
      if (through.at[j] == source.at[i])
        result.at[i] = j;
  return result;
}

View view_in_frame(const GemmGraph *graph, int which, MlirOperation access, Order order) {
  int first = ir_is(access, "graph.write"), count = ir_operand_count(access) - first - 1;
  MlirValue sizes[GABBRO_MAX_RANK];
  for (int i = 0; i < count; i++)
    sizes[i] = ir_operand(access, first + 1 + i);
  View view = view_of_buffer(ir_operand(access, first), (Values){sizes, count});
  view = view_transpose(&view, order.at);
  return ir_is(graph->product, "graph.conv") ? conv_view(&graph->conv, which, &view) : view;
}

// What a map may hold. Conversions keep 0 at 0, so they alone may come before a product, whose
// tiles are padded with zeros.
static const char *const conversions[] = {"arith.extf",   "arith.truncf", "arith.extsi",
                                          "arith.trunci", "arith.sitofp", "graph.yield"};
static const char *const arithmetic[] = {
    "arith.constant", "arith.addf",     "arith.subf", "arith.mulf", "arith.negf",
    "arith.maximumf", "arith.minimumf", "arith.addi", "arith.subi", "arith.muli"};

static bool is_one_of(MlirOperation op, const char *const *names, int count) {
  while (count > 0 && !ir_is(op, names[count - 1]))
    count--;
  return count > 0;
}

static bool check_map(MlirOperation map, bool before_product) {
  if (before_product && ir_operand_count(map) != 1)
    return ir_fail(map, "a map before a product must have one operand");
  FOR_EACH_OP(op, ir_body(map)) {
    if (!is_one_of(op, conversions, COUNT_OF(conversions)) &&
        (before_product || !is_one_of(op, arithmetic, COUNT_OF(arithmetic))))
      return ir_fail(op, "%s is not supported in a map%s", ir_name(op),
                     before_product ? " before a product" : "");
    if (ir_has(op, "roundingmode"))
      return ir_fail(op, "conversions round to nearest even, and take no rounding mode");
    if (ir_result_count(op) && !ir_gabbro_type(mlirValueGetType(ir_result(op, 0))))
      return ir_fail(op, "a map computes in f32, f16, bf16, i8 or i32");
  }
  return true;
}

static bool find_source(const GemmGraph *graph, int which, Source *out_source) {
  Source source = {ir_definition(graph->operands[which]), graph->operand_orders[which]};
  for (; !ir_is(source.read, "graph.read");
       source.read = ir_definition(ir_operand(source.read, 0))) {
    if (ir_is(source.read, "graph.transpose"))
      source.order = order_through(source.read, source.order);
    else if (!check_map(source.read, true))
      return false;
    source.mapped |= ir_is(source.read, "graph.map");
  }
  *out_source = source;
  return true;
}

static bool match_operands(GemmGraph *graph) {
  bool is_conv = ir_is(graph->product, "graph.conv");
  for (int which = 0; which < 2; which++) {
    graph->operands[which] = ir_operand(graph->product, is_conv ? 1 - which : which);
    graph->operand_orders[which] =
        is_conv || which == 0 ? same_order : (Order){{0, 2, 1, 3, 4, 5, 6, 7}};
    if (!find_source(graph, which, &graph->sources[which]))
      return false;
  }
  graph->shape.type = ir_element(graph->operands[0]);
  return true;
}

static bool match_gemm_sizes(GemmGraph *graph) {
  MlirValue a = graph->operands[0], b = graph->operands[1];
  GemmShape *shape = &graph->shape;
  *shape = (GemmShape){ir_extent(a, 0),
                       {ir_extent(a, 1), ir_extent(b, 2), ir_extent(a, 2)},
                       ir_extent(a, 1) < 0,
                       shape->type,
                       .tf32 = ir_has(graph->product, "tf32")};
  return (shape->batch >= 0 && shape->extents[AXIS_N] >= 0 && shape->extents[AXIS_K] >= 0) ||
         ir_fail(graph->product, "only M can be a run-time size");
}

static bool match_run_time_size(GemmGraph *graph, MlirOperation function) {
  GemmShape *shape = &graph->shape;
  FOR_EACH_OP(op, ir_body(function)) {
    int first = ir_is(op, "graph.read") ? 1 : ir_is(op, "graph.write") ? 2 : ir_operand_count(op);
    for (int i = first; i < ir_operand_count(op); i++) {
      if (graph->m.ptr && !mlirValueEqual(graph->m, ir_operand(op, i)))
        return ir_fail(op, "every run-time size must be the same argument, M");
      graph->m = ir_operand(op, i);
    }
  }
  if (shape->dynamic_m)
    shape->extents[AXIS_M] = size_maximum(graph->m);
  return true;
}

static bool is_product_op(MlirOperation op) {
  return ir_is(op, "graph.gemm") || ir_is(op, "graph.conv");
}

static bool is_product(MlirValue tensor) {
  MlirOperation op = ir_definition(tensor);
  return ir_is(op, "graph.transpose") ? is_product(ir_operand(op, 0)) : is_product_op(op);
}

// Follows the product's frame forward to the writes.
static bool match_epilogue(Arena *arena, GemmGraph *graph) {
  ValueMap orders = {arena};
  value_map_put(&orders, ir_result(graph->product, 0), &same_order);
  for (MlirOperation op = ir_next(graph->product); op.ptr; op = ir_next(op)) {
    const Order *order = NULL;
    int others = 0;
    for (int i = 0; i < ir_operand_count(op); i++) {
      const Order *found = value_map_get(&orders, ir_operand(op, i));
      if (order && found && memcmp(order, found, sizeof *order) != 0)
        return ir_fail(op, "a map cannot combine a product with its own transpose");
      order = found ? found : order;
      others += !found;
    }
    if (!order)
      continue;
    if (ir_is(op, "graph.write")) {
      graph->outputs[graph->output_count++] = (GraphOutput){op, *order};
      graph->shape.output_bytes += ir_element_bytes(ir_operand(op, 0));
      graph->shape.plain_sum = graph->output_count == 1 && is_product(ir_operand(op, 0));
      if (graph->output_count == 1)
        graph->shape.store_element_bytes = graph->shape.output_bytes;
      continue;
    }
    Order *next = ARENA_NEW(arena, Order, 1);
    *next = ir_is(op, "graph.transpose") ? order_after(op, *order) : *order;
    value_map_put(&orders, ir_result(op, 0), next);
    graph->shape.extra_operands += others;
  }
  return true;
}

static bool check_ops(MlirOperation function, GemmGraph *graph, int *out_writes) {
  int count = 0;
  FOR_EACH_OP(op, ir_body(function)) {
    if (++count > MAX_GRAPH_OPS)
      return ir_fail(function, "a kernel can have at most %d operations", MAX_GRAPH_OPS);
    if (!ir_is(op, "func.return") && (!ir_in_dialect(op, "graph") || ir_is(op, "graph.yield")))
      return ir_fail(op, "%s is not an operation of the graph level", ir_name(op));
    if (ir_is(op, "graph.map") && !check_map(op, false))
      return false;
    if (is_product_op(op) && graph->product.ptr)
      return ir_fail(op, "a kernel can have one graph.gemm or graph.conv");
    if (is_product_op(op))
      graph->product = op;
    *out_writes += ir_is(op, "graph.write");
  }
  return graph->product.ptr || ir_fail(function, "a kernel needs a graph.gemm or a graph.conv");
}

bool match_gemm(Arena *arena, MlirOperation function, GemmGraph *out_graph) {
  GemmGraph *graph = out_graph;
  *graph = (GemmGraph){0};
  int writes = 0;
  if (!check_signature(function) || !check_ops(function, graph, &writes) ||
      !check_arguments(function) || !match_operands(graph))
    return false;
  bool is_conv = ir_is(graph->product, "graph.conv");
  if ((!is_conv && !match_gemm_sizes(graph)) || !match_run_time_size(graph, function) ||
      !match_epilogue(arena, graph))
    return false;
  if (writes == 0 || graph->output_count != writes)
    return ir_fail(function,
                   "a kernel must write its product, and nothing that does not depend on it");
  if (is_conv)
    graph->conv = conv_as_gemm(graph->product, (const int64_t *[]){graph->sources[0].order.at,
                                                                   graph->sources[1].order.at,
                                                                   graph->outputs[0].order.at});
  return true;
}
