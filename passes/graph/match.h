// match.h: recognising a graph as one GEMM with things fused around it.
#ifndef GABBRO_PASSES_GRAPH_MATCH_H
#define GABBRO_PASSES_GRAPH_MATCH_H

#include "lib/config/resources.h"
#include "lib/view/view.h"

enum { GEMM_RANK = 3 };

// How a tensor lies in the GEMM's frame (batch, rows, columns): its dimension at[i] is the frame's
// i.
typedef struct {
  int64_t at[GEMM_RANK];
} Order;

// The frames of the first operand, the second ([G,N,K], as tile.mma takes it) and the result.
extern const Order operand_orders[2], result_order;

// The order of a graph.transpose's source, given that of its result.
Order order_through(MlirOperation transpose, Order order);

// The view, in the frame, of the buffer of a graph.read or graph.write.
View view_in_frame(MlirOperation access, Order order);

typedef struct {
  MlirOperation write;
  Order order;
} GraphOutput;

typedef struct {
  MlirOperation gemm;
  GemmShape shape;
  MlirValue m; // The argument that holds a run-time M, or null.
  int output_count;
  GraphOutput outputs[GABBRO_MAX_ARGUMENTS];
} GemmGraph;

// Checks everything that later passes rely on, and says what is not supported in a diagnostic.
bool match_gemm(Arena *arena, MlirOperation function, GemmGraph *out_graph);

#endif
