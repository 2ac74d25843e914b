#include "lib/frontend/graph.h"

#include "gabbro/plan.h"
#include "lib/frontend/product_types.h"
#include "lib/ir/query.h"

#include <stdio.h>

Builder graph_kernel(MlirModule module, const char *name, Types arguments,
                     const char *const *argument_names) {
  MlirContext context = mlirModuleGetContext(module);
  Builder top = builder_at_end(mlirModuleGetBody(module), mlirLocationUnknownGet(context));
  MlirType type = mlirFunctionTypeGet(context, arguments.count, arguments.items, 0, NULL);
  MlirOperation function = ir_region_op(
      &top, "func.func", NO_VALUES, NO_TYPES,
      ATTRS({"sym_name", ir_string_attr(context, name)}, {"function_type", mlirTypeAttrGet(type)},
            {"gabbro.kernel", ir_dictionary_attr(context, NO_ATTRS)}),
      1);
  for (int i = 0; i < arguments.count; i++)
    ir_set_argument_attr(function, i, "gabbro.name", ir_string_attr(context, argument_names[i]));
  Builder body = ir_add_block(function, 0, arguments);
  return builder_before(ir_op(&body, "func.return", NO_VALUES, NO_TYPES, NO_ATTRS));
}

MlirType graph_buffer_type(MlirContext context, GabbroType element, const int64_t *shape,
                           int rank) {
  return mlirMemRefTypeContiguousGet(ir_element_type(context, element), rank, shape,
                                     mlirAttributeGetNull());
}

MlirType graph_matrices_type(MlirContext context, GabbroType element, int64_t batch, int64_t rows,
                             int64_t columns, bool transposed) {
  int64_t shape[] = {batch, transposed ? columns : rows, transposed ? rows : columns};
  return graph_buffer_type(context, element, shape, 3);
}

MlirType graph_tensor_type(MlirContext context, GabbroType element, const int64_t *shape,
                           int rank) {
  return mlirRankedTensorTypeGet(rank, shape, ir_element_type(context, element),
                                 mlirAttributeGetNull());
}

// A tensor whose dimension i is dimension order[i] of `source`, or dimension i if `order` is NULL.
static MlirType tensor_like(MlirValue source, const int64_t *order, GabbroType element) {
  int64_t shape[GABBRO_MAX_RANK];
  for (int i = 0; i < ir_rank(source); i++)
    shape[i] = ir_extent(source, order ? (int)order[i] : i);
  MlirType type = mlirValueGetType(source);
  MlirAttribute layout = mlirTypeIsARankedTensor(type) ? mlirRankedTensorTypeGetEncoding(type)
                                                       : mlirAttributeGetNull();
  return mlirRankedTensorTypeGet(ir_rank(source), shape,
                                 ir_element_type(mlirValueGetContext(source), element), layout);
}

MlirValue graph_read(Builder *b, MlirValue buffer, Values sizes) {
  MlirValue operands[1 + GABBRO_MAX_RANK] = {buffer};
  for (int i = 0; i < sizes.count; i++)
    operands[1 + i] = sizes.items[i];
  return ir_value(b, "graph.read", (Values){operands, 1 + sizes.count},
                  tensor_like(buffer, NULL, ir_element(buffer)), NO_ATTRS);
}

void graph_write(Builder *b, MlirValue value, MlirValue buffer, Values sizes) {
  MlirValue operands[2 + GABBRO_MAX_RANK] = {value, buffer};
  for (int i = 0; i < sizes.count; i++)
    operands[2 + i] = sizes.items[i];
  ir_op(b, "graph.write", (Values){operands, 2 + sizes.count}, NO_TYPES, NO_ATTRS);
}

MlirValue graph_transpose(Builder *b, MlirValue source, const int64_t *permutation) {
  return ir_value(b, "graph.transpose", VALUES(source),
                  tensor_like(source, permutation, ir_element(source)),
                  ATTRS({"permutation", ir_array_attr(b->context, permutation, ir_rank(source))}));
}

MlirValue graph_transpose_if(Builder *b, MlirValue matrices, bool transposed) {
  return transposed ? graph_transpose(b, matrices, (int64_t[]){0, 2, 1}) : matrices;
}

MlirValue graph_repeat(Builder *b, MlirValue source, const int64_t *factors) {
  int64_t shape[GABBRO_MAX_RANK];
  int rank = ir_rank(source);
  bool repeats = false;
  for (int i = 0; i < rank; i++) {
    shape[i] = ir_extent(source, i) * factors[i];
    repeats |= factors[i] != 1;
  }
  if (!repeats)
    return source;
  return ir_value(b, "graph.repeat", VALUES(source),
                  graph_tensor_type(b->context, ir_element(source), shape, rank),
                  ATTRS({"factors", ir_array_attr(b->context, factors, rank)}));
}

MlirValue graph_gemm(Builder *b, MlirValue x, MlirValue y) {
  int64_t shape[] = {ir_extent(x, 0), ir_extent(x, 1), ir_extent(y, 2)};
  MlirType type = graph_tensor_type(b->context, product_sum_type(ir_element(x)), shape, 3);
  return ir_value(b, "graph.gemm", VALUES(x, y), type, NO_ATTRS);
}

MlirValue graph_map(Builder *b, Values inputs, GabbroType type, Builder *out_body) {
  MlirOperation op = ir_region_op(b, "graph.map", inputs,
                                  TYPES(tensor_like(inputs.items[0], NULL, type)), NO_ATTRS, 1);
  *out_body = ir_add_block(op, 0, NO_TYPES);
  for (int i = 0; i < inputs.count; i++)
    mlirBlockAddArgument(out_body->block, ir_element_type(b->context, ir_element(inputs.items[i])),
                         b->location);
  return ir_result(op, 0);
}

void graph_yield(Builder *body, MlirValue element) {
  ir_op(body, "graph.yield", VALUES(element), NO_TYPES, NO_ATTRS);
}

static const char *conversion(GabbroType from, GabbroType to) {
  bool wider = gabbro_type_bits(to) > gabbro_type_bits(from);
  if (gabbro_type_is_float(from))
    return wider ? "arith.extf" : "arith.truncf";
  if (gabbro_type_is_float(to))
    return "arith.sitofp";
  return wider ? "arith.extsi" : "arith.trunci";
}

MlirValue element_convert(Builder *b, MlirValue element, GabbroType type) {
  return ir_cast(b, conversion(ir_gabbro_type(mlirValueGetType(element)), type), element,
                 ir_element_type(b->context, type));
}

MlirValue map_convert(Builder *b, const char *dialect, MlirValue source, GabbroType type) {
  GabbroType from = ir_element(source);
  if (from == type)
    return source;
  char map[16], yield[16];
  snprintf(map, sizeof map, "%s.map", dialect);
  snprintf(yield, sizeof yield, "%s.yield", dialect);
  MlirOperation op =
      ir_region_op(b, map, VALUES(source), TYPES(tensor_like(source, NULL, type)), NO_ATTRS, 1);
  Builder body = ir_add_block(op, 0, TYPES(ir_element_type(b->context, from)));
  MlirValue converted = element_convert(&body, mlirBlockGetArgument(body.block, 0), type);
  ir_op(&body, yield, VALUES(converted), NO_TYPES, NO_ATTRS);
  return ir_result(op, 0);
}

MlirValue tile_add(Builder *b, MlirValue x, MlirValue y) {
  MlirType element = ir_element_type(b->context, ir_element(x));
  MlirOperation op =
      ir_region_op(b, "tile.map", VALUES(x, y), TYPES(mlirValueGetType(x)), NO_ATTRS, 1);
  Builder body = ir_add_block(op, 0, TYPES(element, element));
  MlirValue sum =
      ir_value(&body, gabbro_type_is_float(ir_element(x)) ? "arith.addf" : "arith.addi",
               VALUES(mlirBlockGetArgument(body.block, 0), mlirBlockGetArgument(body.block, 1)),
               element, NO_ATTRS);
  ir_op(&body, "tile.yield", VALUES(sum), NO_TYPES, NO_ATTRS);
  return ir_result(op, 0);
}
