// The TOSA operations that only rearrange elements.
#include "lib/frontend/graph.h"
#include "passes/import/tosa.h"

static MlirValue reshaped(Builder *b, MlirValue source, const int64_t *numbers, Dims dims) {
  return (void)numbers, tensor_reshape(b, source, dims);
}

static MlirValue transposed(Builder *b, MlirValue source, const int64_t *permutation, Dims dims) {
  return (void)dims, tensor_transpose(b, source, permutation);
}

static MlirValue tiled(Builder *b, MlirValue source, const int64_t *multiples, Dims dims) {
  Dims grown = dims_of(source);
  int64_t outer = 1;
  for (int d = 0; d < dims.rank; outer *= dims.extents[d++]) {
    if (multiples[d] == 1)
      continue;
    MlirValue blocks = tensor_reshape(b, source, (Dims){3, {outer, 1, dims_count(grown) / outer}});
    grown.extents[d] = dims.extents[d];
    source = tensor_reshape(b, graph_repeat(b, blocks, (int64_t[]){1, multiples[d], 1}), grown);
  }
  return source;
}

bool tosa_reshape(Step *step) {
  if (dims_count(step->operands[0]->dims) != dims_count(step->result->dims))
    return ir_fail(step->op, "%s must keep the number of elements", ir_name(step->op));
  return step_rearrange(step, reshaped, NULL);
}

bool tosa_transpose(Step *step) {
  Dims source = step->operands[0]->dims, dims = source;
  MlirAttribute perms = ir_attr(step->op, "perms");
  int64_t permutation[GABBRO_MAX_RANK] = {0};
  for (int d = 0; d < source.rank && d < mlirDenseArrayGetNumElements(perms); d++) {
    permutation[d] = mlirDenseI32ArrayGetElement(perms, d);
    dims.extents[d] = source.extents[permutation[d]];
  }
  return step_gives(step, dims) && step_rearrange(step, transposed, permutation);
}

bool tosa_slice(Step *step) {
  Dims source = step->operands[0]->dims, dims = source;
  int64_t starts[GABBRO_MAX_RANK];
  if (!tosa_shape(step, 1, dims.rank, starts) || !tosa_shape(step, 2, dims.rank, dims.extents))
    return false;
  for (int d = 0; d < dims.rank; d++)
    if (starts[d] + dims.extents[d] > source.extents[d])
      return ir_fail(step->op, "tosa.slice reaches past the end of dimension %d", d);
  return step_gives(step, dims) && step_rearrange(step, tensor_slice, starts);
}

bool tosa_tile(Step *step) {
  Dims dims = step->operands[0]->dims;
  int64_t multiples[GABBRO_MAX_RANK];
  if (!tosa_shape(step, 1, dims.rank, multiples))
    return false;
  for (int d = 0; d < dims.rank; d++)
    dims.extents[d] *= multiples[d];
  return step_gives(step, dims) && step_rearrange(step, tiled, multiples);
}

// A fill other than 0 is selected wherever a padded tensor of ones is 0.
bool tosa_pad(Step *step) {
  Builder *b = step->b;
  Imported *source = step->operands[0], *result = step->result, fill = {0};
  Dims dims = source->dims;
  int64_t pads[2 * GABBRO_MAX_RANK], starts[GABBRO_MAX_RANK];
  MlirOperation fill_op = ir_definition(ir_operand(step->op, 2));
  if (!ir_is(fill_op, "tosa.const"))
    return ir_fail(step->op, "tosa.pad needs its fill to be a tosa.const");
  if (!tosa_shape(step, 1, 2 * dims.rank, pads) || !tosa_constant(b, fill_op, &fill))
    return false;
  for (size_t d = 0; d < (size_t)dims.rank; d++) {
    starts[d] = pads[2 * d];
    dims.extents[d] += pads[2 * d] + pads[2 * d + 1];
  }
  if (!step_gives(step, dims) || !step_keeps_type(step, 0) ||
      !tosa_broadcast(step, &fill, dims, &(Imported){0}))
    return false;
  result->tensor = tensor_pad(b, imported_tensor(b, source), starts, dims);
  if (tosa_is_zero(&fill))
    return true;
  Imported ones = {source->dims, {GABBRO_TYPE_I8}, ir_int_attr(b->context, 8, 1)}, padded = *result;
  Imported inside = {dims, ones.number,
                     .tensor = tensor_pad(b, imported_tensor(b, &ones), starts, dims)};
  fill.dims = dims;
  return migraphx_elementwise(&(Step){b, step->op, "where", 3, {&inside, &padded, &fill}, result});
}
