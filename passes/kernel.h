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
  int m_argument;                     // Of a run-time M.
  Order orders[GABBRO_MAX_ARGUMENTS]; // Of the outputs, by position.
} Tiling;

struct GabbroKernel {
  void *code;
  size_t size;
  GabbroPlan *plan;
  Tiling tiling;
};

#endif
