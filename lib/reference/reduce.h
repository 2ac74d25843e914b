// reduce.h: the definition of graph.reduce.
#ifndef GABBRO_LIB_REFERENCE_REDUCE_H
#define GABBRO_LIB_REFERENCE_REDUCE_H

#include "lib/reference/node.h"

bool import_reduce(Reference *reference, MlirOperation op, Node *node, GabbroError *error);
bool compute_reduce(const Node *node, const ReferenceCall *call, Batch batch, GabbroError *error);
int64_t reduce_length(const Node *node, const GabbroValue *values);
double reduce_multiply_adds(const Node *node);

#endif
