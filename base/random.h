// random.h: seeded random bits with no state, so that any part of a sequence can be had alone.
#ifndef GABBRO_BASE_RANDOM_H
#define GABBRO_BASE_RANDOM_H

#include <stdint.h>

// Number `index` of the SplitMix64 sequence that starts from `seed`.
static inline uint64_t random_at(uint64_t seed, uint64_t index) {
  uint64_t x = seed + (index + 1) * 0x9E3779B97F4A7C15ULL;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ x >> 27) * 0x94D049BB133111EBULL;
  return x ^ x >> 31;
}

#endif
