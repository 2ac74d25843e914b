// attention.h: the definition of graph.attention, which has a node for each of its two results.
#ifndef GABBRO_LIB_REFERENCE_ATTENTION_H
#define GABBRO_LIB_REFERENCE_ATTENTION_H

#include "lib/reference/node.h"

bool import_attention(Reference *reference, MlirOperation op, Node *node, GabbroError *error);
bool compute_attention(const Node *node, const ReferenceCall *call, Batch batch,
                       GabbroError *error);
int64_t attention_length(const Node *node, const GabbroValue *values);
double attention_multiply_adds(const Node *node);

static inline bool node_is_attention(const Node *node) {
  return node->definition->compute == compute_attention;
}

typedef struct {
  int64_t first, end; // Empty unless `first` is less.
} KeyRange;

// The keys that `last` and `window` leave to a batch of the scores.
bool attention_valid_keys(const Node *node, const ReferenceCall *call, int64_t batch,
                          KeyRange *out_keys, GabbroError *error);

#endif
