// tiles.h: computing one tile of a tensor of the graph. Transposes and padding become the views of
// the loads, and maps stay maps.
#ifndef GABBRO_PASSES_GRAPH_TILES_H
#define GABBRO_PASSES_GRAPH_TILES_H

#include "passes/graph/match.h"

typedef struct {
  MlirValue origin[GEMM_RANK];
  int shape[2];
  int64_t padding; // Invalid columns before the first.
  MlirValue end;   // If not null, the columns from here on are invalid too.
  int run;         // If not 0, the most elements that a load can take at once in the main loop.
} Window;

MlirValue emit_operand(Arena *arena, Builder *b, const GemmGraph *graph, int which,
                       const Window *window);

// Computes and stores the window of every output, given the product's.
void emit_outputs(Arena *arena, Builder *b, const GemmGraph *graph, const Window *window,
                  MlirValue sums, bool atomic);

#endif
