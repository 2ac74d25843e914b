// kernel.h: what compiling gives.
#ifndef GABBRO_PASSES_KERNEL_H
#define GABBRO_PASSES_KERNEL_H

#include "lib/config/tile_order.h"
#include "passes/graph/match.h"

// How the workgroups divide the outputs.
typedef struct {
  GemmShape shape;
  Target target;
  Config config;
  int m_argument; // Of a run-time M.
  Arena arena;
  const Index *variables[GEMM_RANK + 1]; // An element's batch, row and column, and a run-time M.
  const ViewElement *elements[GABBRO_MAX_ARGUMENTS]; // Where that is in each output, by position.
} Tiling;

struct GabbroKernel {
  void *code;
  size_t size;
  GabbroPlan *plan;
  Tiling tiling;
};

#endif
