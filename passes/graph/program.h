// program.h: what the tile programs share: the grid around a tile, and the merging of a split sum.
#ifndef GABBRO_PASSES_GRAPH_PROGRAM_H
#define GABBRO_PASSES_GRAPH_PROGRAM_H

#include "passes/graph/framed.h"
#include "passes/graph/tiles.h"

typedef struct Program Program;

// Where a tile lies. Each part of a split K counts as a batch of its own.
typedef struct {
  MlirValue batch, starts[2];
} Place;

struct Program {
  Arena *arena;
  const Target *target;
  const GemmGraph *graph; // Whose results the tiles are of.
  const Config *config;
  Resources resources;
  GabbroType sum_type;
  // Computes and stores a tile, and returns how many steps that takes.
  MlirValue (*emit_tile)(Builder *b, const Program *p, const Place *place);
  // [batch x split, M, N] for the parts of a split sum; and for a softmax's, a column of
  // logarithms.
  View workspaces[2];

  // Of a chain.
  const Framed *framed;
  const Program *first;
};

// --- grid.c

// Emits the workspaces and the launches, and marks the latter if they are a kernel's `then`.
void emit_launches(Builder *b, Program *p, bool is_then);

// Stores a tile's results: as its part of a split sum, or else through the epilogue.
void emit_results(Builder *b, const Program *p, Window window, Values results);

// --- gemm_program.c

MlirValue emit_gemm_tile(Builder *b, const Program *p, const Place *place);
// The loop over K, whose results are the sums of each part of the tile.
MlirOperation emit_main_loop(Builder *b, const Program *p, const Window *parts);

// --- chain_program.c

MlirValue emit_chain_tile(Builder *b, const Program *p, const Place *place);

#endif
