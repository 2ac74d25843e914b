// operand.h: what a configuration needs to know of an operand's view.
#ifndef GABBRO_PASSES_GRAPH_OPERAND_H
#define GABBRO_PASSES_GRAPH_OPERAND_H

#include "lib/config/resources.h"
#include "lib/view/view.h"

// `view` is [batch, rows, K], and `axis` says whether the rows are M or N.
OperandShape operand_shape(Arena *arena, const GemmShape *shape, int axis, const View *view,
                           Windows windows, const Target *target);

// The most elements that one access can take along a dimension of a tile.
int view_longest_run(Arena *arena, const View *view, int dimension, bool aligned);

#endif
