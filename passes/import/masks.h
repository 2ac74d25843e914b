// masks.h: telling the conditions that graph.attention has of its own.
#ifndef GABBRO_PASSES_IMPORT_MASKS_H
#define GABBRO_PASSES_IMPORT_MASKS_H

#include "lib/frontend/tensor_ops.h"
#include "lib/ir/arena.h"

typedef struct {
  const char *causal; // NULL if there is none.
  MlirValue last;     // The buffer, or null.
} Masks;

// `condition` is an i1 in a map over scores [B,Q,K], under any shape, which hides a score where it
// equals `hides`. If `masks` can say exactly that as well, they are made to.
bool masks_absorb(Masks *masks, Arena *arena, Dims scores, MlirValue condition, bool hides);

#endif
