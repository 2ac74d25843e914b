// node.h: the reference's own copy of a kernel, a node for each tensor.
//
// Nothing is computed whole. A node is asked for a batch of its elements, named by their row-major
// offsets, and asks its operands for the ones that those depend on.
#ifndef GABBRO_LIB_REFERENCE_NODE_H
#define GABBRO_LIB_REFERENCE_NODE_H

#include "base/numbers.h"
#include "lib/ir/query.h"
#include "lib/reference/reference.h"

enum { NODE_MAX_OPERANDS = 32, TF32_PRECISION = 11, CONV_MAX_AXES = 3 };

typedef struct Node Node;
typedef struct Region Region;

typedef struct {
  const int64_t *offsets;
  size_t count;
  ReferenceValue *elements; // Receives one for each offset.
} Batch;

// What one graph operation means. definitions.c lists them.
typedef struct {
  const char *name;
  // Called with the node's type, static extents and operands in place. Reads the attributes, and
  // says where each run-time extent comes from.
  bool (*import)(Reference *reference, MlirOperation op, Node *node, GabbroError *error);
  bool (*compute)(const Node *node, const ReferenceCall *call, Batch batch, GabbroError *error);
  // How many terms each element sums. NULL if the operation is not a sum.
  int64_t (*sum_length)(const Node *node, const GabbroValue *values);
  // What the operation counts as. NULL if that is the terms of all its elements.
  double (*multiply_adds)(const Node *node);
} Definition;

struct Node {
  const Definition *definition;
  GabbroType type;
  int rank;
  GabbroSize shape[GABBRO_MAX_RANK];
  int operand_count;
  const Node *operands[NODE_MAX_OPERANDS];
  int64_t expanded_size; // The nodes visited to compute it, a shared one counted at each use.
  // The channels of a convolution's result, whose sums share the costlier factor; else -1.
  int channel_dimension;

  int argument;                         // Of a read.
  int64_t permutation[GABBRO_MAX_RANK]; // Of a transpose.
  bool tf32;                            // Of a gemm.
  Region *region;                       // Of a map. Released with free().
  struct {
    int computes; // 0, 1 or 2: the filter, the input or the output.
    int64_t strides[CONV_MAX_AXES], dilations[CONV_MAX_AXES], padding[CONV_MAX_AXES];
  } conv;
};

struct Reference {
  int argument_count;
  GabbroArgument arguments[GABBRO_MAX_ARGUMENTS];
  const Node *written[GABBRO_MAX_ARGUMENTS]; // What each output receives; NULL for the others.
  int node_count;
  Node *nodes;
};

// NULL if the operation has none.
const Definition *definition_find(MlirOperation op);

static inline bool node_compute(const Node *node, const ReferenceCall *call, Batch batch,
                                GabbroError *error) {
  return node->definition->compute(node, call, batch, error);
}

static inline int64_t node_extent(const Node *node, int dimension, const GabbroValue *values) {
  return gabbro_size_value(&node->shape[dimension], values);
}

static inline ReferenceValue value_exact(double x) { return (ReferenceValue){x, x, x}; }

// Rounding is monotonic, so a number between the bounds is still between them afterwards.
static inline ReferenceValue value_round(GabbroType type, ReferenceValue x) {
  double value = number_round(type, x.value);
  if (x.low == x.high)
    return value_exact(value);
  return (ReferenceValue){value, number_round(type, x.low), number_round(type, x.high)};
}

// For the definitions' `import`.
bool import_element_type(MlirType type, GabbroType *out_type, GabbroError *error);
bool import_require_operands(const Node *node, int count, GabbroError *error);
bool import_refuse(MlirOperation op, GabbroError *error);
// Finds the argument that is operand `position` of `op`, and takes its run-time extents from the
// operands after that one.
bool import_buffer(Reference *reference, MlirOperation op, int position, int *out_argument,
                   GabbroError *error);

#endif
