// frames.h: a matched graph as the GEMM that a configuration makes of it, and the search over all.
#ifndef GABBRO_PASSES_GRAPH_FRAMES_H
#define GABBRO_PASSES_GRAPH_FRAMES_H

#include "lib/config/search.h"
#include "passes/graph/match.h"

// Completes the shape of a graph that has just been matched.
bool graph_frame(Arena *arena, GemmGraph *graph, const Target *target, const Config *config,
                 GabbroError *error);

// As gemm_search(), over the frames of such a graph.
bool graph_search(Arena *arena, const GemmGraph *graph, const Target *target, const Config *given,
                  int limit, Candidates *out_candidates, GabbroError *error);

#endif
