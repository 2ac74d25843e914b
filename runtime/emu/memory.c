#include "runtime/emu/memory.h"

#include "base/error.h"
#include "base/util.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  ALIGNMENT = 256,
  GAP_BYTES = 4096, // After each allocation, so that an overrun does not land in the next.
  CHUNK_BYTES = 16 << 20,
  LAZY_FROM_BYTES = 4 * CHUNK_BYTES,
};

struct EmuMemory {
  pthread_mutex_t lock;
  RegionMap map;
};

static size_t reserved_bytes(size_t bytes) {
  return (size_t)round_up((int64_t)bytes + GAP_BYTES,
                          bytes < LAZY_FROM_BYTES ? ALIGNMENT : CHUNK_BYTES);
}

// An anonymous in-memory file of poison, or -1.
static int create_poison_chunk(void) {
  int chunk = memfd_create("gabbro-poison", MFD_CLOEXEC);
  if (chunk < 0)
    return -1;
  void *view = ftruncate(chunk, CHUNK_BYTES) == 0
                   ? mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, chunk, 0)
                   : MAP_FAILED;
  if (view == MAP_FAILED) {
    close(chunk);
    return -1;
  }
  memset(view, POISON_BYTE, CHUNK_BYTES);
  munmap(view, CHUNK_BYTES);
  return chunk;
}

// Maps one chunk of poison again and again, copy-on-write, so only written pages take memory.
static void *map_poison(size_t bytes) {
  uint8_t *start = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    return NULL;
  int chunk = create_poison_chunk();
  bool ok = chunk >= 0;
  for (size_t at = 0; ok && at < bytes; at += CHUNK_BYTES)
    ok = mmap(start + at, CHUNK_BYTES, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, chunk, 0) != MAP_FAILED;
  if (chunk >= 0)
    close(chunk);
  if (!ok)
    munmap(start, bytes);
  return ok ? start : NULL;
}

static void *acquire(size_t bytes) {
  size_t reserved = reserved_bytes(bytes);
  if (bytes >= LAZY_FROM_BYTES)
    return map_poison(reserved);
  void *pointer = aligned_alloc(ALIGNMENT, reserved);
  return pointer ? memset(pointer, POISON_BYTE, reserved) : NULL;
}

static void release(void *pointer, size_t bytes) {
  if (bytes >= LAZY_FROM_BYTES)
    munmap(pointer, reserved_bytes(bytes));
  else
    free(pointer);
}

const Region *region_below(const RegionMap *map, uint64_t address) {
  size_t low = 0, high = map->count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (map->regions[middle].start <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low > 0 ? &map->regions[low - 1] : NULL;
}

static bool insert(RegionMap *map, Region region) {
  Region *regions = realloc(map->regions, (map->count + 1) * sizeof *regions);
  if (!regions)
    return false;
  map->regions = regions;
  size_t at = map->count++;
  for (; at > 0 && regions[at - 1].start > region.start; at--)
    regions[at] = regions[at - 1];
  regions[at] = region;
  return true;
}

bool emu_memory_create(EmuMemory **out_memory, GabbroError *error) {
  EmuMemory *memory = calloc(1, sizeof *memory);
  if (!memory)
    return fail(error, "out of memory");
  pthread_mutex_init(&memory->lock, NULL);
  *out_memory = memory;
  return true;
}

void emu_memory_destroy(EmuMemory *memory) {
  if (!memory)
    return;
  for (size_t i = 0; i < memory->map.count; i++)
    release((void *)memory->map.regions[i].start, memory->map.regions[i].bytes);
  pthread_mutex_destroy(&memory->lock);
  free(memory->map.regions);
  free(memory);
}

bool emu_memory_allocate(EmuMemory *memory, size_t bytes, void **out_pointer, GabbroError *error) {
  if (bytes > (size_t)EMU_MAX_ALLOCATION_GIB << 30)
    return fail(error, "cannot allocate %zu bytes: the emulator's limit is %d GiB", bytes,
                EMU_MAX_ALLOCATION_GIB);
  void *pointer = acquire(bytes);
  pthread_mutex_lock(&memory->lock);
  bool ok = pointer && insert(&memory->map, (Region){(uint64_t)pointer, bytes});
  pthread_mutex_unlock(&memory->lock);
  if (ok) {
    *out_pointer = pointer;
    return true;
  }
  if (pointer)
    release(pointer, bytes);
  return fail(error, "cannot allocate %zu bytes: out of memory", bytes);
}

bool emu_memory_free(EmuMemory *memory, void *pointer, GabbroError *error) {
  if (!pointer)
    return true;
  RegionMap *map = &memory->map;
  pthread_mutex_lock(&memory->lock);
  const Region *region = region_below(map, (uint64_t)pointer);
  bool found = region && region->start == (uint64_t)pointer;
  if (found) {
    size_t index = (size_t)(region - map->regions);
    release(pointer, region->bytes);
    map->count--;
    memmove(&map->regions[index], region + 1, (map->count - index) * sizeof *region);
  }
  pthread_mutex_unlock(&memory->lock);
  return found || fail(error, "the address to free is not the start of an allocation");
}

bool emu_memory_contains(EmuMemory *memory, const void *pointer, size_t bytes) {
  pthread_mutex_lock(&memory->lock);
  const Region *region = region_below(&memory->map, (uint64_t)pointer);
  bool contains = region && region_holds(region, (uint64_t)pointer, bytes);
  pthread_mutex_unlock(&memory->lock);
  return contains;
}

bool memory_snapshot(EmuMemory *memory, const Region *extra, size_t extra_count, RegionMap *out,
                     GabbroError *error) {
  RegionMap map = {0};
  bool ok = true;
  pthread_mutex_lock(&memory->lock);
  for (size_t i = 0; ok && i < memory->map.count; i++)
    ok = insert(&map, memory->map.regions[i]);
  pthread_mutex_unlock(&memory->lock);
  for (size_t i = 0; ok && i < extra_count; i++)
    ok = insert(&map, extra[i]);
  if (!ok) {
    free(map.regions);
    return fail(error, "out of memory");
  }
  *out = map;
  return true;
}
