#include "passes/graph/tiles.h"

#include "lib/ir/query.h"
#include "lib/ir/value_map.h"
#include "passes/graph/signature.h"

#include <string.h>

// The tiles of one tensor, one for each order that it is needed in.
typedef struct Computed {
  Order order;
  MlirValue tile;
  const struct Computed *next;
} Computed;

typedef struct {
  Arena *arena;
  const GemmGraph *graph;
  int which; // The operand, or GEMM_RESULT.
  const Window *window;
  MlirValue sums;    // The product's own tile.
  ValueMap computed; // By tensor.
} Request;

static MlirValue emit_tile(Builder *b, Request *request, MlirValue tensor, Order order);

static MlirValue emit_load(Builder *b, const Request *request, MlirOperation read, Order order,
                           MlirType type) {
  const Window *window = request->window;
  MlirValue buffer = access_buffer(read),
            origin[GEMM_RANK] = {window->origin[0], window->origin[1], window->origin[2]};
  if (request->which == GEMM_RESULT && ir_element_count(buffer, 2) == 1) {
    b = window->outside ? window->outside : b;
    MlirValue element = ir_value(b, "tile.scalar", VALUES(buffer, ir_i32(b, 0)),
                                 mlirShapedTypeGetElementType(type), NO_ATTRS);
    return ir_value(b, "tile.splat", VALUES(element), type, NO_ATTRS);
  }
  const Heads *heads = &request->graph->heads;
  if (request->which == 1 && heads->shared > 1)
    origin[0] = ir_div(b, origin[0], heads->shared / heads->folded);
  View view = view_in_frame(request->graph, request->which, read, order);
  view = view_pad(&view, GEMM_RANK - 1, window->padding);
  if (!mlirValueIsNull(window->end))
    view = view_limit(&view, GEMM_RANK - 1, window->end);
  if (!mlirValueIsNull(window->start))
    view = view_start(&view, GEMM_RANK - 1, window->start);
  if (!mlirValueIsNull(window->row_end))
    view = view_limit(&view, 1, window->row_end);
  MlirOperation load = view_emit(b, "tile.load", NO_VALUES, &view, origin, TYPES(type));
  if (request->which == GEMM_RESULT)
    return ir_result(load, 0);
  const OperandShape *operand = &request->graph->shape.operands[request->which];
  const int *taps = operand->windows.taps;
  if (window->run && window->run * operand->bytes != VECTOR_BYTES)
    ir_set_attr(load, "run", ir_i64_attr(b->context, window->run));
  if (operand->run)
    ir_set_attr(load, "gathered", ir_i64_attr(b->context, operand->contiguous));
  if (taps[0])
    ir_set_attr(load, "windows", ir_array_attr(b->context, (int64_t[]){taps[0], taps[1]}, 2));
  return ir_result(load, 0);
}

static MlirValue emit_map(Builder *b, Request *request, MlirOperation map, Order order,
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

static MlirValue emit_tile(Builder *b, Request *request, MlirValue tensor, Order order) {
  MlirOperation op = ir_definition(tensor);
  if (mlirOperationEqual(op, request->graph->product))
    return request->sums;
  if (is_view_op(op) || ir_is(op, "graph.reshape")) // The latter only renames a product's frame.
    return emit_tile(b, request, ir_operand(op, 0), order_through(op, order));

  const Computed *first = value_map_get(&request->computed, tensor);
  for (const Computed *known = first; known; known = known->next)
    if (memcmp(&known->order, &order, sizeof order) == 0)
      return known->tile;
  const int *shape = request->window->shape;
  MlirType type = ir_tile_type(b->context, shape[0], shape[1], ir_element(tensor));
  Computed *fresh = ARENA_NEW(request->arena, Computed, 1);
  *fresh = (Computed){order,
                      ir_is(op, "graph.map") ? emit_map(b, request, op, order, type)
                                             : emit_load(b, request, op, order, type),
                      first};
  value_map_put(&request->computed, tensor, fresh);
  return fresh->tile;
}

MlirValue emit_operand(Arena *arena, Builder *b, const GemmGraph *graph, int which,
                       const Window *window) {
  Request request = {arena, graph, which, window, .computed = {arena}};
  const Source *source = &graph->sources[which];
  if (ir_is(source->access, "tile.workspace"))
    return emit_load(b, &request, source->access, same_order,
                     ir_tile_type(b->context, window->shape[0], window->shape[1],
                                  ir_element(graph->operands[which])));
  return emit_tile(b, &request, graph->operands[which], graph->operand_orders[which]);
}

MlirValue emit_passed(Arena *arena, Builder *b, const GemmGraph *graph, const Window *window,
                      MlirValue sums) {
  Request request = {arena, graph, GEMM_RESULT, window, sums, {arena}};
  return emit_tile(b, &request, graph->passed, same_order);
}

void emit_outputs(Arena *arena, Builder *b, const GemmGraph *graph, const Window *window,
                  const MlirValue *results, bool atomic) {
  Window column = {{window->origin[0], window->origin[1], ir_i32(b, 0)}, {window->shape[0], 1}};
  Request requests[2];
  for (int i = 0; i < ir_result_count(graph->product); i++)
    requests[i] =
        (Request){arena, graph, GEMM_RESULT, i == 0 ? window : &column, results[i], {arena}};
  for (const GraphOutput *output = graph->outputs; output < graph->outputs + graph->output_count;
       output++) {
    Request *request = &requests[output->result];
    MlirValue value = emit_tile(b, request, output->tensor, output->order);
    View view = view_in_frame(graph, GEMM_RESULT, output->access, output->order);
    MlirOperation store =
        view_emit(b, "tile.store", VALUES(value), &view, request->window->origin, NO_TYPES);
    if (atomic) {
      ir_set_attr(store, "atomic", mlirUnitAttrGet(b->context));
      require_prefill(view.buffer, 0);
    }
  }
}
