// chain.h: configurations of two products in one kernel, where the first's sums are the second's A.
//
// The tile is rows x keys x depth: the first product's M, N and K. `outputs` is the second's N, and
// the keys are its K. A tile as deep as the first product keeps that one's A in registers. One that
// is not, or that has no matrix unit, streams both its operands through LDS, in a loop within the
// loop over the keys.
#ifndef GABBRO_LIB_CONFIG_CHAIN_H
#define GABBRO_LIB_CONFIG_CHAIN_H

#include "lib/config/search.h"

typedef struct {
  GemmShape products[2]; // The second's batches are those of the grid.
  bool softmax;
  int between_instructions; // For each element, besides a softmax and the rounding.
  double seen;              // The share of the keys that the average tile walks,
  int64_t most_keys;        // and how many any does.
} ChainShape;

static inline bool chain_streams(const ChainShape *shape, const Config *config) {
  return config->tile[AXIS_K] < shape->products[0].extents[AXIS_K] ||
         !atom_is_matrix(mma_atom_row(config->atom));
}

// What a configuration means for one of the products. The second's also describes the grid.
Config chain_product(const ChainShape *shape, const Target *target, const Config *config,
                     int which);

typedef struct {
  Resources all; // Its `work` is that of a step over the keys, and its `runs` are the first's.
  const MmaAtom *atoms[2];
  int value_run; // Of the second's B.
  int matrix_cycles;
} ChainResources;

Fit chain_resources(const ChainShape *shape, const Target *target, const Config *config,
                    ChainResources *out_resources, GabbroError *error);

// As gemm_cycles().
double chain_cycles(const ChainShape *shape, const Target *target, const Config *config,
                    const ChainResources *resources);

// As gemm_search().
bool chain_search(Arena *arena, const ChainShape *shape, const Target *target, const Config *given,
                  int limit, Candidates *out_candidates, GabbroError *error);

#endif
