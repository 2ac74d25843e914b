// ring.h: the steps of a main loop, numbered through all the tiles that its workgroup takes. Slots
// of LDS are used in that order, and the loop over the tiles carries the count.
#ifndef GABBRO_PASSES_TILE_RING_H
#define GABBRO_PASSES_TILE_RING_H

#include "passes/pass.h"

#include "lib/ir/builder.h"

// One product's operands share a ring. In a chain each operand has its own, and the first product's
// A has a position for each tile, not for each step.
enum { RING_KEYS, RING_VALUES, RING_QUERIES };

// The operation of the launch that is the loop or holds it.
MlirOperation outermost_loop(MlirOperation loop);

MlirValue ring_position(Builder *b, MlirOperation loop, MlirValue step);
// A tile.acquire, commit, await or release. `condition` may be null.
void emit_ring_op(Builder *b, const char *name, int ring, MlirValue position, MlirValue condition);

// Gives the copies of a main loop to a producer, and the rest to consumers.
bool split_roles(Kernel *kernel, MlirOperation loop);

// --- consumer.c

// Adds the waits for a ring and for the products, which work in the background.
bool make_consumer(Kernel *kernel, MlirOperation loop);

#endif
