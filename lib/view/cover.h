// cover.h: the fewest loads that fetch some elements of a view.
//
// The windows of neighbouring pixels overlap, and a filter's taps lie side by side however the tile
// orders them. So a lane's elements are sorted by address: those that are valid together share
// loads, and one that is needed twice is fetched once. Four pixels under three taps, with padding:
//
//   elements -1 0 1 2, 0 1 2 3, 1 2 3 4    loads [-1] [0 1 2 3] [4]
#ifndef GABBRO_LIB_VIEW_COVER_H
#define GABBRO_LIB_VIEW_COVER_H

#include "lib/view/view.h"

typedef struct {
  ViewElement first;
  int length;
} CoverLoad;

typedef struct {
  int load, at;
} CoverPlace;

typedef struct {
  int count;
  CoverLoad *loads;
  CoverPlace *places; // Where each run starts.
} Cover;

// Runs of consecutive elements, each valid as a whole or not at all.
typedef struct {
  const ViewElement *firsts;
  int count, length;
} Runs;

// A load for each run.
Cover cover_each(Arena *arena, Runs runs);

// Loads take at most `longest` elements, and stay between elements that are valid with them. If
// `aligned`, each starts at a multiple of its length.
Cover cover_shared(Arena *arena, Runs runs, int longest, bool aligned);

#endif
