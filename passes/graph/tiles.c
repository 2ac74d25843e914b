#include "passes/graph/tiles.h"

#include "lib/ir/query.h"
#include "lib/ir/value_map.h"
#include "passes/graph/signature.h"

typedef struct {
  Arena *arena;
  const Window *window;
  MlirValue sums;    // The product's own tile.
  ValueMap computed; // By tensor: a tile for each order.
} Request;

static MlirValue emit_tile(Builder *b, Request *request, MlirValue tensor, Order order);

static MlirValue emit_load(Builder *b, const Window *window, MlirOperation read, Order order,
                           MlirType type) {
  View view = view_in_frame(read, order);
  view = view_pad(&view, GEMM_RANK - 1, window->padding);
  if (!mlirValueIsNull(window->end))
    view = view_limit(&view, GEMM_RANK - 1, window->end);
  MlirOperation load = view_emit(b, "tile.load", NO_VALUES, &view, window->origin, TYPES(type));
  if (window->run && window->run * ir_element_bytes(view.buffer) < VECTOR_BYTES)
    ir_set_attr(load, "run", ir_i64_attr(b->context, window->run));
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
  if (ir_is(op, "graph.gemm"))
    return request->sums;
  if (ir_is(op, "graph.transpose"))
    return emit_tile(b, request, ir_operand(op, 0), order_through(op, order));

  MlirValue *tiles = (MlirValue *)value_map_get(&request->computed, tensor);
  if (!tiles)
    value_map_put(&request->computed, tensor,
                  tiles = ARENA_NEW(request->arena, MlirValue, GEMM_RANK * GEMM_RANK));
  MlirValue *tile = &tiles[order.at[0] * GEMM_RANK + order.at[1]];
  const int *shape = request->window->shape;
  MlirType type = ir_tile_type(b->context, shape[0], shape[1], ir_element(tensor));
  if (!tile->ptr)
    *tile = ir_is(op, "graph.map") ? emit_map(b, request, op, order, type)
                                   : emit_load(b, request->window, op, order, type);
  return *tile;
}

MlirValue emit_operand(Arena *arena, Builder *b, const GemmGraph *graph, int which,
                       const Window *window) {
  Request request = {arena, window, .computed = {arena}};
  return emit_tile(b, &request, ir_operand(graph->gemm, which), operand_orders[which]);
}

void emit_outputs(Arena *arena, Builder *b, const GemmGraph *graph, const Window *window,
                  MlirValue sums, bool atomic) {
  Request request = {arena, window, sums, {arena}};
  for (int i = 0; i < graph->output_count; i++) {
    const GraphOutput *output = &graph->outputs[i];
    MlirValue value = emit_tile(b, &request, ir_operand(output->write, 0), output->order);
    View view = view_in_frame(output->write, output->order);
    MlirOperation store =
        view_emit(b, "tile.store", VALUES(value), &view, window->origin, NO_TYPES);
    if (atomic) {
      ir_set_attr(store, "atomic", mlirUnitAttrGet(b->context));
      require_prefill(view.buffer, 0);
    }
  }
}
