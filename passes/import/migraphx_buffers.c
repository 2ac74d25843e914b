// The shaped type, and the buffers of the arguments and results that have it.
#include "base/error.h"
#include "lib/frontend/graph.h"
#include "lib/frontend/limits.h"
#include "lib/glue/glue.h"
#include "lib/ir/context.h"
#include "passes/import/migraphx.h"

static NumberType number_of(MlirType element) {
  if (!mlirTypeIsAInteger(element))
    return (NumberType){ir_gabbro_type(element)};
  MlirType signless =
      ir_int_type(mlirTypeGetContext(element), (int)mlirIntegerTypeGetWidth(element));
  return (NumberType){ir_gabbro_type(signless), mlirIntegerTypeIsUnsigned(element)};
}

static Dims dims_in(GlueShaped shaped) {
  Dims dims = {shaped.rank ? (int)shaped.rank : 1, {1}};
  for (size_t d = 0; d < shaped.rank; d++)
    dims.extents[d] = shaped.shape[d];
  return dims;
}

static bool check_type(GlueShaped shaped, GabbroError *error) {
  if (mlirTypeIsNull(shaped.element))
    return fail(error, "it is not a !migraphx.shaped");
  if (!number_of(shaped.element).type) {
    error_set(error, "tensors can hold f32, f16, bf16 and 8- and 32-bit integers, but not ");
    mlirTypePrint(shaped.element, ir_append_to_error, error);
    return false;
  }
  if (shaped.rank > GABBRO_MAX_RANK || shaped.stride_count != shaped.rank)
    return fail(error, "it needs at most %d lengths, and a stride for each", GABBRO_MAX_RANK);
  return check_tensor("it", shaped.shape, (int)shaped.rank, number_of(shaped.element).type, error);
}

static bool refuse_type(MlirOperation op, MlirType type, const char *reason) {
  GabbroError name = {""};
  mlirTypePrint(type, ir_append_to_error, &name);
  return ir_fail(op, "%s: %s", name.message, reason);
}

bool migraphx_type(MlirOperation op, MlirType shaped, Imported *out_value) {
  GlueShaped fields = glue_shaped_fields(shaped);
  GabbroError error;
  if (!check_type(fields, &error))
    return refuse_type(op, shaped, error.message);
  *out_value = (Imported){dims_in(fields), number_of(fields.element)};
  return true;
}

// How a tensor lies in its buffer.
typedef struct {
  Dims dims;
  bool is_dense;                    // In some order of its dimensions.
  int64_t order[GABBRO_MAX_RANK];   // Dimension i of a dense buffer is the tensor's order[i].
  int64_t strides[GABBRO_MAX_RANK]; // 0 where the length is 1.
} Placement;

static Placement placement_of(MlirType type) {
  GlueShaped shaped = glue_shaped_fields(type);
  Placement p = {dims_in(shaped), .is_dense = true};
  const int64_t *extents = p.dims.extents;
  for (int d = 0; d < p.dims.rank; d++) {
    p.order[d] = d;
    p.strides[d] = extents[d] > 1 ? shaped.strides[d] : 0;
  }
  // Dimensions of length 1 stay where they are.
  for (int i = 0; i < p.dims.rank; i++) {
    for (int j = i + 1; j < p.dims.rank; j++) {
      int64_t outer = p.order[i], inner = p.order[j];
      if (extents[outer] > 1 && extents[inner] > 1 && p.strides[inner] > p.strides[outer]) {
        p.order[i] = inner;
        p.order[j] = outer;
      }
    }
  }
  int64_t dense_stride = dims_count(p.dims);
  for (int i = 0; i < p.dims.rank; i++) {
    dense_stride /= extents[p.order[i]];
    p.is_dense &= extents[p.order[i]] == 1 || p.strides[p.order[i]] == dense_stride;
  }
  return p;
}

bool migraphx_buffer_type(MlirOperation function, MlirType shaped, MlirType *out_type) {
  Imported value;
  if (!migraphx_type(function, shaped, &value))
    return false;
  Placement p = placement_of(shaped);
  Dims buffer = {p.is_dense ? p.dims.rank : 1, {1}};
  for (int d = 0; d < p.dims.rank; d++) {
    if (p.strides[d] < 0 || p.strides[d] > MAX_TENSOR_BYTES / p.dims.extents[d])
      return refuse_type(function, shaped, "a stride is negative or too large");
    if (p.is_dense)
      buffer.extents[d] = p.dims.extents[p.order[d]];
    else
      buffer.extents[0] += (p.dims.extents[d] - 1) * p.strides[d];
  }
  *out_type =
      graph_buffer_type(mlirTypeGetContext(shaped), value.number.type, buffer.extents, buffer.rank);
  return true;
}

MlirValue migraphx_read(Builder *b, MlirValue buffer, MlirType shaped) {
  Placement p = placement_of(shaped);
  if (!p.is_dense)
    return ir_value(b, "graph.read", VALUES(buffer),
                    dims_tensor_type(b->context, p.dims, ir_element(buffer)),
                    ATTRS({"strides", ir_array_attr(b->context, p.strides, p.dims.rank)}));
  int64_t inverse[GABBRO_MAX_RANK];
  for (int d = 0; d < p.dims.rank; d++)
    inverse[p.order[d]] = d;
  return tensor_transpose(b, graph_read(b, buffer, NO_VALUES), inverse);
}

void migraphx_write(Builder *b, MlirValue tensor, MlirValue buffer, MlirType shaped) {
  Placement p = placement_of(shaped);
  if (p.is_dense)
    graph_write(b, tensor_transpose(b, tensor, p.order), buffer, NO_VALUES);
  else
    ir_op(b, "graph.write", VALUES(tensor, buffer), NO_TYPES,
          ATTRS({"strides", ir_array_attr(b->context, p.strides, p.dims.rank)}));
}
