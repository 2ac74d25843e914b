// definitions.c: what each graph operation computes.
#include "base/error.h"
#include "base/util.h"
#include "lib/reference/conv.h"
#include "lib/reference/node.h"
#include "lib/reference/region.h"
#include "lib/reference/sums.h"

#include <stdlib.h>
#include <string.h>

// read: the elements of a buffer.

static bool import_read(Reference *reference, MlirOperation op, Node *node, GabbroError *error) {
  if (!import_buffer(reference, op, 0, &node->argument, error))
    return false;
  memcpy(node->shape, reference->arguments[node->argument].shape, sizeof node->shape);
  return true;
}

static bool compute_read(const Node *node, const ReferenceCall *call, Batch batch,
                         GabbroError *error) {
  (void)error;
  const void *buffer = call->values[node->argument].pointer;
  for (size_t i = 0; i < batch.count; i++)
    batch.elements[i] = value_exact(number_load(node->type, buffer, batch.offsets[i]));
  return true;
}

// transpose: dimension i of the result is dimension permutation[i] of the source.

static bool import_transpose(Reference *reference, MlirOperation op, Node *node,
                             GabbroError *error) {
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

static bool compute_transpose(const Node *node, const ReferenceCall *call, Batch batch,
                              GabbroError *error) {
  const Node *source = node->operands[0];
  int64_t extents[GABBRO_MAX_RANK], source_strides[GABBRO_MAX_RANK];
  int64_t stride = 1;
  for (int i = node->rank - 1; i >= 0; i--) {
    extents[i] = node_extent(node, i, call->values);
    source_strides[i] = stride;
    stride *= node_extent(source, i, call->values);
  }
  int64_t *offsets = calloc(batch.count, sizeof *offsets);
  if (!offsets)
    return fail(error, "out of memory");
  for (size_t i = 0; i < batch.count; i++) {
    int64_t rest = batch.offsets[i];
    for (int dimension = node->rank - 1; dimension >= 0 && rest > 0; dimension--) {
      offsets[i] += rest % extents[dimension] * source_strides[node->permutation[dimension]];
      rest /= extents[dimension];
    }
  }
  bool ok = node_compute(source, call, (Batch){offsets, batch.count, batch.elements}, error);
  free(offsets);
  return ok;
}

// map: the region, applied to the operands' elements at the same place.

static bool import_map(Reference *reference, MlirOperation op, Node *node, GabbroError *error) {
  (void)reference;
  if (!import_require_operands(node, max_int(ir_operand_count(op), 1), error))
    return false;
  memcpy(node->shape, node->operands[0]->shape, sizeof node->shape);
  for (int i = 0; i < node->operand_count && node->channel_dimension < 0; i++)
    node->channel_dimension = node->operands[i]->channel_dimension;
  return region_import(ir_body(op), &node->region, error);
}

static bool compute_map(const Node *node, const ReferenceCall *call, Batch batch,
                        GabbroError *error) {
  ReferenceValue *inputs = malloc(node->operand_count * batch.count * sizeof *inputs);
  bool ok = inputs || fail(error, "out of memory");
  for (int i = 0; ok && i < node->operand_count; i++) {
    Batch operand = {batch.offsets, batch.count, inputs + i * batch.count};
    ok = node_compute(node->operands[i], call, operand, error);
  }
  if (ok)
    region_apply(node->region, inputs, batch.count, batch.elements);
  free(inputs);
  return ok;
}

// gemm: C[g, m, n] is the sum over k of A[g, m, k] * B[g, k, n].

static bool import_gemm(Reference *reference, MlirOperation op, Node *node, GabbroError *error) {
  (void)reference;
  if (!import_require_operands(node, 2, error))
    return false;
  node->tf32 = ir_has(op, "tf32");
  const Node *a = node->operands[0], *b = node->operands[1];
  node->shape[0] = a->shape[0];
  node->shape[1] = a->shape[1];
  node->shape[2] = b->shape[2];
  return true;
}

static int64_t gemm_length(const Node *node, const GabbroValue *values) {
  return node_extent(node->operands[0], 2, values);
}

// A line is named by its first offset, and `user` points to its step.
static void locate_strided(const void *user, int64_t line, int64_t first, int count,
                           int64_t *out_offsets) {
  int64_t step = *(const int64_t *)user;
  for (int k = 0; k < count; k++)
    out_offsets[k] = line + (first + k) * step;
}

static bool compute_gemm(const Node *node, const ReferenceCall *call, Batch batch,
                         GabbroError *error) {
  int64_t m = node_extent(node, 1, call->values), n = node_extent(node, 2, call->values);
  int64_t k = gemm_length(node, call->values);
  int64_t *rows = malloc(2 * batch.count * sizeof *rows);
  if (!rows)
    return fail(error, "out of memory");
  int64_t *columns = rows + batch.count;
  for (size_t i = 0; i < batch.count; i++) {
    int64_t row = batch.offsets[i] / n, g = row / m;
    rows[i] = row * k;
    columns[i] = g * k * n + batch.offsets[i] % n;
  }
  Sums sums = {node->type,
               k,
               {{node->operands[0], rows, locate_strided, &(int64_t){1}},
                {node->operands[1], columns, locate_strided, &n}},
               node->tf32};
  bool ok = sums_compute(&sums, call, batch.count, batch.elements, error);
  free(rows);
  return ok;
}

static const Definition definitions[] = {
    {"graph.read", import_read, compute_read},
    {"graph.transpose", import_transpose, compute_transpose},
    {"graph.map", import_map, compute_map},
    {"graph.gemm", import_gemm, compute_gemm, gemm_length},
    {"graph.conv", import_conv, compute_conv, conv_length, conv_multiply_adds},
};

const Definition *definition_find(MlirOperation op) {
  for (int i = 0; i < COUNT_OF(definitions); i++)
    if (ir_is(op, definitions[i].name))
      return &definitions[i];
  return NULL;
}
