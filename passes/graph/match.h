// match.h: recognising a graph as one GEMM, or a convolution that is one, with things fused around
// it.
#ifndef GABBRO_PASSES_GRAPH_MATCH_H
#define GABBRO_PASSES_GRAPH_MATCH_H

#include "lib/config/resources.h"
#include "passes/graph/conv.h"

enum { GEMM_RESULT = 2 }; // The result comes after the operands, 0 and 1.

// How a tensor lies against the product's operand or result that it becomes or comes from: its
// dimension at[i] is that one's i. A graph.gemm's second operand counts as [G,N,K], as tile.mma
// takes it.
typedef struct {
  int64_t at[GABBRO_MAX_RANK];
} Order;

extern const Order same_order;

// The order of a graph.transpose's source, given that of its result.
Order order_through(MlirOperation transpose, Order order);

typedef struct {
  MlirOperation write;
  Order order;
} GraphOutput;

// Where an operand comes from.
typedef struct {
  MlirOperation read;
  Order order;
  bool mapped;
} Source;

typedef struct {
  MlirOperation product; // A graph.gemm or a graph.conv.
  ConvGemm conv;
  MlirValue operands[2];
  Order operand_orders[2];
  Source sources[2];
  GemmShape shape; // graph_frame() completes it.
  MlirValue m;     // The argument that holds a run-time M, or null.
  int output_count;
  GraphOutput outputs[GABBRO_MAX_ARGUMENTS];
} GemmGraph;

// The buffer of a graph.read or graph.write as [batch, rows, columns] of an operand or of the
// result.
View view_in_frame(const GemmGraph *graph, int which, MlirOperation access, Order order);

// Checks everything that later passes rely on, and says what is not supported in a diagnostic.
bool match_gemm(Arena *arena, MlirOperation function, GemmGraph *out_graph);

#endif
