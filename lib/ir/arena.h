// arena.h: a pass's working memory, released all at once.
//
// It comes from LLVM's allocator, so running out of it is handled as it is inside MLIR and LLVM.
#ifndef GABBRO_LIB_IR_ARENA_H
#define GABBRO_LIB_IR_ARENA_H

#include <stddef.h>

typedef struct ArenaChunk ArenaChunk;
typedef struct {
  ArenaChunk *newest; // A zeroed Arena is an empty one.
} Arena;

void *arena_allocate(Arena *arena, size_t bytes); // Zeroed, and never NULL.
void arena_release(Arena *arena);

#define ARENA_NEW(arena, Type, count)                                                              \
  ((Type *)arena_allocate(arena, sizeof(Type) * (size_t)(count)))

#endif
