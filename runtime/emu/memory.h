// memory.h: the address ranges that a running kernel may touch.
#ifndef GABBRO_RUNTIME_EMU_MEMORY_H
#define GABBRO_RUNTIME_EMU_MEMORY_H

#include "runtime/emu/emu.h"

// What registers, LDS and memory hold until written: a NaN as f64, f32, f16 and bf16.
enum { POISON_BYTE = 0xFF };

typedef struct {
  uint64_t start, bytes;
  bool is_read_only;
} Region;

typedef struct {
  Region *regions; // In address order.
  size_t count;
} RegionMap;

// The allocations of this moment and the `extra` regions. The caller frees `out->regions`.
bool memory_snapshot(EmuMemory *memory, const Region *extra, size_t extra_count, RegionMap *out,
                     GabbroError *error);

// The last region that starts at or before `address`, or NULL.
const Region *region_below(const RegionMap *map, uint64_t address);

static inline bool region_holds(const Region *region, uint64_t address, uint64_t bytes) {
  return bytes <= region->bytes && address - region->start <= region->bytes - bytes;
}

#endif
