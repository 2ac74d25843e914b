// match.h: recognising a graph as one product, or as two in a chain, with things fused around them.
// A product is a GEMM, a convolution that is one, or, as the second, an attention.
#ifndef GABBRO_PASSES_GRAPH_MATCH_H
#define GABBRO_PASSES_GRAPH_MATCH_H

#include "lib/config/resources.h"
#include "lib/ir/query.h"
#include "passes/graph/conv.h"

enum { GEMM_RESULT = 2 }; // The result comes after the operands, 0 and 1.

// How a tensor lies against the product's operand or result that it becomes or comes from: its
// dimension at[i] is that one's i, which has each of its elements repeats[i] times. A graph.gemm's
// second operand counts as [G,N,K], as tile.mma takes it.
typedef struct {
  int64_t at[GABBRO_MAX_RANK], repeats[GABBRO_MAX_RANK];
} Order;

extern const Order same_order;

static inline bool is_view_op(MlirOperation op) {
  return ir_is(op, "graph.transpose") || ir_is(op, "graph.repeat");
}
// The order of such an operation's source, given that of its result.
Order order_through(MlirOperation op, Order order);

// An `access` is a graph.read or graph.write, or the tile.workspace between two products.
MlirValue access_buffer(MlirOperation access);

typedef struct {
  MlirOperation access;
  Order order;
  MlirValue tensor;
  int result; // Of the product.
} GraphOutput;

// Where an operand comes from. The access is null for the sums of an earlier product.
typedef struct {
  MlirOperation access;
  Order order;
  bool mapped;
} Source;

// How the batches of two products in one kernel are regrouped. All 0 if they are not.
typedef struct {
  int64_t shared;  // Neighbouring batches that have the same B.
  int64_t folded;  // Of those, how many count as one, with their rows one after another.
  int64_t queries; // The rows of each.
  int64_t splits;  // Results of each.
} Heads;

typedef struct {
  MlirOperation product;
  ConvGemm conv;
  Heads heads;
  MlirValue operands[2];
  Order operand_orders[2];
  Source sources[2];
  GemmShape shape;  // graph_frame() completes it.
  MlirValue m;      // The argument that holds a run-time M, or null.
  MlirValue passed; // What a second product takes of this one, as [batch, M, N]; or null.
  int output_count;
  GraphOutput outputs[GABBRO_MAX_ARGUMENTS]; // The first is of the first result.
} GemmGraph;

typedef struct {
  int count;
  GemmGraph products[2];
  int between_operations; // For each element that is passed.
} KernelGraph;

// Checks everything that later passes rely on, and says what is not supported in a diagnostic.
bool match_kernel(Arena *arena, MlirOperation function, KernelGraph *out_graph);

// --- frame_view.c

// The buffer of an access as [batch, rows, columns] of an operand or of the result.
View view_in_frame(const GemmGraph *graph, int which, MlirOperation access, Order order);

#endif
