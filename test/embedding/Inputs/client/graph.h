// graph.h: the client's problems: a batched product, and perhaps relu(product + bias).
#ifndef CLIENT_GRAPH_H
#define CLIENT_GRAPH_H

#include "jobs.h"

typedef enum { F32, F16, F8 } Element;

typedef struct {
  const char *name, *arch;
  Element element;
  int64_t batch, m, n, k;
  bool b_is_transposed, splits_k;
  const char *activation; // If not NULL, the op that follows the bias.
  int64_t extra_k;        // In B alone, which makes the module invalid.
} Graph;

// Builds the function in memory. Its arguments are the bias if there is one, A and B.
void graph_build(MlirModule module, const void *graph);

// Launches the binary on the emulator with pointers that are aligned only to an element, and
// compares every result. Prints what is wrong.
bool graph_verify(const Graph *graph, const Binary *binary);

// Runs every job on several threads, and gives an exit status.
int client_main(void);

#endif
