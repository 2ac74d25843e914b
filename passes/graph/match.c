#include "passes/graph/match.h"

#include "base/util.h"
#include "lib/frontend/limits.h"
#include "lib/ir/query.h"
#include "lib/ir/value_map.h"

#include "passes/graph/signature.h"

#include <string.h>

const Order same_order = {{0, 1, 2, 3, 4, 5, 6, 7}, {1, 1, 1, 1, 1, 1, 1, 1}};

Order order_through(MlirOperation op, Order order) {
  Order own = same_order;
  ir_as_array(ir_attr(op, "permutation"), own.at, GABBRO_MAX_RANK);
  ir_as_array(ir_attr(op, "factors"), own.repeats, GABBRO_MAX_RANK);
  for (int i = 0; i < GABBRO_MAX_RANK; i++) {
    order.repeats[i] *= own.repeats[order.at[i]];
    order.at[i] = own.at[order.at[i]];
  }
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

static bool is_product_op(MlirOperation op) {
  return ir_is(op, "graph.gemm") || ir_is(op, "graph.conv") || ir_is(op, "graph.attention");
}

static bool find_source(GemmGraph *graph, int which) {
  Source source = {ir_definition(graph->operands[which]), graph->operand_orders[which]};
  for (; !ir_is(source.access, "graph.read");
       source.access = ir_definition(ir_operand(source.access, 0))) {
    if (is_view_op(source.access))
      source.order = order_through(source.access, source.order);
    else if (!ir_is(source.access, "graph.map"))
      return ir_fail(source.access, "%s cannot give this operand of %s", ir_name(source.access),
                     ir_name(graph->product));
    else if (!check_map(source.access, true))
      return false;
    source.mapped |= ir_is(source.access, "graph.map");
  }
  graph->sources[which] = source;
  return true;
}

// The second of two products has no source for its A.
static bool match_operands(GemmGraph *graph, bool is_second) {
  bool is_conv = ir_is(graph->product, "graph.conv");
  for (int which = 0; which < 2; which++) {
    graph->operands[which] = ir_operand(graph->product, is_conv ? 1 - which : which);
    Order *order = &graph->operand_orders[which];
    *order = same_order;
    for (int d = 1; !is_conv && which == 1 && d < GEMM_RANK; d++)
      order->at[d] = GEMM_RANK - d;
    if ((which == 1 || !is_second) && !find_source(graph, which))
      return false;
  }
  for (int i = 2; i < ir_operand_count(graph->product); i++)
    if (!ir_is(ir_definition(ir_operand(graph->product, i)), "graph.read"))
      return ir_fail(graph->product, "`last` and `offsets` must be read straight from arguments");
  MlirValue a = graph->operands[0], b = graph->operands[1];
  GemmShape *shape = &graph->shape;
  shape->type = ir_element(b);
  if (is_conv)
    return true;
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

static bool is_product(MlirValue tensor) {
  MlirOperation op = ir_definition(tensor);
  return ir_is(op, "graph.transpose") ? is_product(ir_operand(op, 0)) : is_product_op(op);
}

// A tensor that comes from one of a product's results.
typedef struct {
  Order order;
  int result;
  bool flattened; // A convolution's, by a reshape into its GEMM's rows and columns.
} Lineage;

typedef struct {
  KernelGraph *kernel;
  GemmGraph *graph;
  bool passes_on;
  int reshapes;
} Follower;

static void add_output(GemmGraph *graph, MlirOperation write, const Lineage *lineage) {
  int at = graph->output_count++;
  for (; at > 0 && graph->outputs[at - 1].result > lineage->result; at--)
    graph->outputs[at] = graph->outputs[at - 1];
  MlirValue tensor = ir_operand(write, 0);
  graph->outputs[at] = (GraphOutput){write, lineage->order, tensor, lineage->result};
  graph->shape.output_bytes += lineage->result == 0 ? ir_element_bytes(tensor) : 0;
  graph->shape.plain_sum = graph->output_count == 1 && is_product(tensor);
  graph->shape.store_element_bytes = ir_element_bytes(graph->outputs[0].tensor);
}

static bool flattens(const GemmGraph *graph, MlirOperation reshape, const Lineage *lineage) {
  MlirValue sums = ir_result(graph->product, 0), flat = ir_result(reshape, 0);
  int rank = ir_rank(sums);
  bool ok = !strcmp(ir_as_string(ir_attr(graph->product, "computes"), ""), "output") &&
            !lineage->flattened && graph->shape.extra_operands == 0 && ir_extent(sums, 1) == 1 &&
            ir_rank(flat) == GEMM_RANK && ir_extent(flat, 0) == 1 &&
            ir_extent(flat, 2) == ir_extent(sums, 2);
  for (int d = 1; d < rank; d++)
    ok = ok && lineage->order.at[d] ==
                   (d < CONV_FIRST_AXIS ? rank - CONV_FIRST_AXIS + d : 1 + d - CONV_FIRST_AXIS);
  return ok;
}

static bool pass_on(Follower *f, MlirOperation op, const Lineage *lineage) {
  if (!is_product_op(op) || memcmp(&lineage->order, &same_order, sizeof same_order) != 0 ||
      lineage->flattened != ir_is(f->graph->product, "graph.conv"))
    return ir_fail(
        op, "the first of two products can only be the second's first operand, with the same rows");
  f->graph->passed = ir_operand(op, 0);
  return true;
}

// Takes the lineage of the op's operands to its result, if it has one that is followed further.
static bool follow_op(Follower *f, MlirOperation op, Lineage *lineage, int others) {
  if (ir_is(op, "graph.transpose")) {
    lineage->order = order_after(op, lineage->order);
  } else if (ir_is(op, "graph.map")) {
    f->graph->shape.extra_operands += others;
    FOR_EACH_OP(inner, ir_body(op)) {
      f->kernel->between_operations += f->passes_on && ir_operand_count(inner) > 1;
    }
  } else if (ir_is(op, "graph.reshape") && f->passes_on && flattens(f->graph, op, lineage)) {
    *lineage = (Lineage){same_order, .flattened = true};
    f->reshapes++;
  } else if (f->passes_on) {
    return pass_on(f, op, lineage);
  } else if (ir_is(op, "graph.write")) {
    add_output(f->graph, op, lineage);
  } else {
    return ir_fail(op, "%s cannot come after the last product", ir_name(op));
  }
  return true;
}

// Follows the product's frame forward to the writes, or to the next product.
static bool follow(Arena *arena, Follower *f) {
  MlirOperation product = f->graph->product;
  ValueMap lineages = {arena};
  const Lineage roots[] = {{same_order, 0}, {same_order, 1}};
  for (int i = 0; i < ir_result_count(product); i++)
    value_map_put(&lineages, ir_result(product, i), &roots[i]);
  for (MlirOperation op = ir_next(product); op.ptr; op = ir_next(op)) {
    const Lineage *lineage = NULL;
    int others = 0;
    for (int i = 0; i < ir_operand_count(op); i++) {
      const Lineage *found = value_map_get(&lineages, ir_operand(op, i));
      if (lineage && found && memcmp(&lineage->order, &found->order, sizeof found->order) != 0)
        return ir_fail(op, "a map cannot combine a product with its own transpose");
      lineage = found ? found : lineage;
      others += !found;
    }
    if (!lineage)
      continue;
    Lineage *next = ARENA_NEW(arena, Lineage, 1);
    *next = *lineage;
    if (!follow_op(f, op, next, others))
      return false;
    if (ir_result_count(op) > 0 && !is_product_op(op))
      value_map_put(&lineages, ir_result(op, 0), next);
  }
  return true;
}

typedef struct {
  int writes, reshapes;
} Census;

static bool check_ops(MlirOperation function, KernelGraph *graph, Census *out_census) {
  int count = 0;
  FOR_EACH_OP(op, ir_body(function)) {
    if (++count > MAX_GRAPH_OPS)
      return ir_fail(function, "a kernel can have at most %d operations", MAX_GRAPH_OPS);
    if (!ir_is(op, "func.return") && (!ir_in_dialect(op, "graph") || ir_is(op, "graph.yield")))
      return ir_fail(op, "%s is not an operation of the graph level", ir_name(op));
    if (ir_is(op, "graph.map") && !check_map(op, false))
      return false;
    if (is_product_op(op) &&
        (graph->count == 2 || ir_is(op, graph->count ? "graph.conv" : "graph.attention")))
      return ir_fail(op, "a kernel has a graph.gemm or graph.conv, and then at most one graph.gemm "
                         "or graph.attention");
    if (is_product_op(op))
      graph->products[graph->count++].product = op;
    out_census->writes += ir_is(op, "graph.write");
    out_census->reshapes += ir_is(op, "graph.reshape");
  }
  return graph->count > 0 || ir_fail(function, "a kernel needs a graph.gemm or a graph.conv");
}

// The rows that a convolution passes on count its pixels in the order of their axes.
static void match_conv(GemmGraph *graph) {
  const int64_t *places[] = {graph->sources[0].order.at, graph->sources[1].order.at,
                             graph->outputs[0].order.at};
  for (int i = 0; graph->passed.ptr && i < COUNT_OF(places); i++)
    places[i] = same_order.at;
  graph->conv = conv_as_gemm(graph->product, places);
}

bool match_kernel(Arena *arena, MlirOperation function, KernelGraph *out_graph) {
  KernelGraph *kernel = out_graph;
  *kernel = (KernelGraph){0};
  Census census = {0};
  if (!check_signature(function) || !check_ops(function, kernel, &census) ||
      !check_arguments(function))
    return false;
  for (int i = 0; i < kernel->count; i++) {
    GemmGraph *graph = &kernel->products[i];
    Follower follower = {kernel, graph, i + 1 < kernel->count};
    if (!match_operands(graph, i > 0) || !match_run_time_size(graph, function) ||
        !follow(arena, &follower))
      return false;
    census.reshapes -= follower.reshapes;
    if (follower.passes_on && (!graph->passed.ptr || graph->m.ptr))
      return ir_fail(
          graph->product,
          "the first of two products must feed the second, and neither can have a run-time size");
  }
  const GemmGraph *last = &kernel->products[kernel->count - 1];
  if (census.reshapes > 0)
    return ir_fail(function, "a graph.reshape can only make a convolution's [N,O...,1,K] the "
                             "[1,M,K] of a second product");
  if (census.writes == 0 || last->output_count != census.writes || last->outputs[0].result != 0)
    return ir_fail(function,
                   "a kernel must write its product, and nothing that does not depend on it");
  if (ir_is(kernel->products[0].product, "graph.conv"))
    match_conv(&kernel->products[0]);
  return true;
}
