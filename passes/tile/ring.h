// ring.h: the steps of a main loop, numbered through all the tiles that its workgroup takes. Slots
// of LDS are used in that order, and the loop over the tiles carries the count.
#ifndef GABBRO_PASSES_TILE_RING_H
#define GABBRO_PASSES_TILE_RING_H

#include "passes/pass.h"

#include "lib/ir/builder.h"

// The operation of the launch that is the loop or holds it.
MlirOperation outermost_loop(MlirOperation loop);

MlirValue ring_position(Builder *b, MlirOperation loop, MlirValue step);

// Gives the copies of a main loop to a producer, and the rest to consumers.
bool split_roles(Kernel *kernel, MlirOperation loop);

#endif
