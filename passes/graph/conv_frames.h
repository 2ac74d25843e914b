// conv_frames.h: the other ways to group a convolution's loops, which a configuration chooses by
// its `window`, its `block` and copy=lanes.
//
//   Channels first   A lane takes a block of pixels under a window of taps, which share loads.
//   Few channels     A lane takes one pixel's row of taps and channels, which lie side by side.
//   Paired groups    The filter's gradient for a block of groups, as the diagonal of one product.
//   Direct           A lane computes a block of results by itself, without the matrix unit.
#ifndef GABBRO_PASSES_GRAPH_CONV_FRAMES_H
#define GABBRO_PASSES_GRAPH_CONV_FRAMES_H

#include "lib/config/resources.h"
#include "passes/graph/conv.h"

// The frames worth trying, as the fields that each fixes. The first is the plain one.
enum { MAX_FRAMES = 512 };
int conv_list_frames(const ConvGemm *plain, int element_bytes, Config out_frames[MAX_FRAMES]);

// Regroups the plain frame as the configuration says.
bool conv_frame(ConvGemm *conv, const Config *config, GabbroError *error);

// How a lane takes a factor of a frame with windows; all 0 if it takes it like any other.
Windows conv_windows(const ConvGemm *conv, int which, const Config *config, int element_bytes);

// --- conv_direct.c

int direct_list_frames(const ConvGemm *plain, int element_bytes, Config *out_frames, int capacity);
bool direct_frame(ConvGemm *conv, const Config *config, GabbroError *error);
// What a lane moves of a factor in a step of `depth` products, or of the result in all.
LaneTraffic direct_traffic(const ConvGemm *conv, int which, int depth, int element_bytes,
                           bool aligned);

#endif
