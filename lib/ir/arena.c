#include "lib/ir/arena.h"

#include "base/util.h"
#include "lib/glue/glue.h"

#include <stdlib.h>
#include <string.h>

struct ArenaChunk {
  ArenaChunk *older;
  size_t used, capacity;
  max_align_t data[];
};

void *arena_allocate(Arena *arena, size_t bytes) {
  enum { CHUNK_BYTES = 32 << 10 };
  bytes = (size_t)round_up((int64_t)bytes, _Alignof(max_align_t));
  ArenaChunk *chunk = arena->newest;
  if (!chunk || chunk->capacity - chunk->used < bytes) {
    size_t capacity = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
    chunk = glue_malloc(sizeof *chunk + capacity);
    *chunk = (ArenaChunk){arena->newest, 0, capacity};
    arena->newest = chunk;
  }
  char *memory = (char *)chunk->data + chunk->used;
  chunk->used += bytes;
  return memset(memory, 0, bytes);
}

void arena_release(Arena *arena) {
  while (arena->newest) {
    ArenaChunk *older = arena->newest->older;
    free(arena->newest);
    arena->newest = older;
  }
}
