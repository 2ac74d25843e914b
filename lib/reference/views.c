#include "lib/reference/views.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

// The elements in the dimensions after this one.
static int64_t stride_of(const Node *node, int dimension, const GabbroValue *values) {
  int64_t stride = 1;
  for (int i = dimension + 1; i < node->rank; i++)
    stride *= node_extent(node, i, values);
  return stride;
}

// transpose: dimension i of the result is dimension permutation[i] of the source.

bool import_transpose(Reference *reference, MlirOperation op, Node *node, GabbroError *error) {
  (void)reference;
  if (!import_require_operands(node, 1, error))
    return false;
  ir_as_array(ir_attr(op, "permutation"), node->permutation, GABBRO_MAX_RANK);
  for (int i = 0; i < node->rank; i++) {
    node->shape[i] = node->operands[0]->shape[node->permutation[i]];
    if (node->permutation[i] == node->operands[0]->channel_dimension)
      node->channel_dimension = i;
  }
  return true;
}

void locate_transposed(const Node *node, const GabbroValue *values, int64_t *offsets,
                       size_t count) {
  int64_t extents[GABBRO_MAX_RANK] = {0}, strides[GABBRO_MAX_RANK] = {0};
  for (int i = 0; i < node->rank; i++) {
    extents[i] = node_extent(node, i, values);
    strides[i] = stride_of(node->operands[0], (int)node->permutation[i], values);
  }
  for (size_t i = 0; i < count; i++) {
    int64_t rest = offsets[i], offset = 0;
    for (int dimension = node->rank - 1; dimension > 0 && rest > 0; dimension--) {
      offset += rest % extents[dimension] * strides[dimension];
      rest /= extents[dimension];
    }
    offsets[i] = offset + rest * strides[0];
  }
}

// repeat: element [i, ...] of the result is element [i / factors[0], ...] of the source.

bool import_repeat(Reference *reference, MlirOperation op, Node *node, GabbroError *error) {
  (void)reference;
  if (!import_require_operands(node, 1, error))
    return false;
  ir_as_array(ir_attr(op, "factors"), node->factors, GABBRO_MAX_RANK);
  node->channel_dimension = node->operands[0]->channel_dimension;
  return true;
}

void locate_repeated(const Node *node, const GabbroValue *values, int64_t *offsets, size_t count) {
  int last = node->rank - 1;
  while (last >= 0 && node->factors[last] == 1)
    last--;
  // The dimensions after the last repeated one make blocks, which move whole.
  int64_t block = stride_of(node, last, values), start = 0, source_start = 0;
  for (size_t i = 0; i < count; i++) {
    if (offsets[i] < start || offsets[i] >= start + block) {
      int64_t rest = offsets[i] / block, stride = block;
      start = rest * block;
      source_start = 0;
      for (int dimension = last; dimension >= 0; dimension--) {
        source_start += rest % node->shape[dimension].factor / node->factors[dimension] * stride;
        rest /= node->shape[dimension].factor;
        stride *= node->operands[0]->shape[dimension].factor;
      }
    }
    offsets[i] += source_start - start;
  }
}

// reshape: the same elements in the same row-major order.

bool import_reshape(Reference *reference, MlirOperation op, Node *node, GabbroError *error) {
  (void)reference, (void)op;
  if (!import_require_operands(node, 1, error))
    return false;
  const Node *source = node->operands[0];
  int channels = source->channel_dimension;
  for (int i = 0; channels >= 0 && i < node->rank; i++)
    if (node->shape[i].factor == source->shape[channels].factor &&
        stride_of(node, i, NULL) == stride_of(source, channels, NULL))
      node->channel_dimension = i;
  return true;
}

void locate_reshaped(const Node *node, const GabbroValue *values, int64_t *offsets, size_t count) {
  (void)node, (void)values, (void)offsets, (void)count;
}

bool compute_view(const Node *node, const ReferenceCall *call, Batch batch, GabbroError *error) {
  int64_t *offsets = malloc(batch.count * sizeof *offsets);
  if (!offsets)
    return fail(error, "out of memory");
  memcpy(offsets, batch.offsets, batch.count * sizeof *offsets);
  for (; node->definition->locate; node = node->operands[0])
    node->definition->locate(node, call->values, offsets, batch.count);
  bool ok = node_compute(node, call, (Batch){offsets, batch.count, batch.elements}, error);
  free(offsets);
  return ok;
}
