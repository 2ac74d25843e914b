// lanes.h: helpers for loops over the lanes of a wave, and for the number formats in them.
#ifndef GABBRO_RUNTIME_EMU_LANES_H
#define GABBRO_RUNTIME_EMU_LANES_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { MAX_LANES = 64 };

// `count` is 32 or 64. The mask tells the compiler, which then needs no scalar remainder.
#define FOR_LANES(lane, count) for (size_t lane = 0; (lane) < ((size_t)(count) & 96); (lane)++)

#define FOR_ACTIVE_LANES(lane, mask)                                                               \
  for (uint64_t left_ = (mask), (lane) = 0; left_ && ((lane) = __builtin_ctzll(left_), true);      \
       left_ &= left_ - 1)

// A HOT function is compiled twice from the one source, and the AVX2, FMA and F16C version is
// chosen where the host has those. What it calls must be INLINE to be compiled both ways too.
#if defined(__x86_64__) && defined(__GLIBC__)
#define HOT __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define HOT
#endif
#define INLINE static inline __attribute__((always_inline))

#define BIT_CAST(name, From, To)                                                                   \
  INLINE To name(From from) {                                                                      \
    To to;                                                                                         \
    memcpy(&to, &from, sizeof to);                                                                 \
    return to;                                                                                     \
  }
BIT_CAST(as_float, uint32_t, float)
BIT_CAST(float_bits, float, uint32_t)
BIT_CAST(as_double, uint64_t, double)
BIT_CAST(double_bits, double, uint64_t)
BIT_CAST(as_half, uint16_t, _Float16)
BIT_CAST(half_bits, _Float16, uint16_t)

// These two read the low 16 bits.
INLINE float f16_value(uint32_t bits) { return (float)as_half((uint16_t)bits); }
INLINE float bf16_value(uint32_t bits) { return as_float(bits << 16); }

// Rounded to nearest, ties to even.
INLINE uint32_t f16_bits(float x) { return half_bits((_Float16)x); }
INLINE uint32_t bf16_bits(float x) {
  uint32_t bits = float_bits(x);
  return isnan(x) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// A subnormal becomes the zero of its sign.
INLINE uint32_t flush_f32(uint32_t bits) { return bits & 0x7f800000 ? bits : bits & 0x80000000; }
INLINE uint32_t flush_f16(uint32_t bits) { return bits & 0x7c00 ? bits : bits & 0x8000; }

// The low `bits` bits, for 1 to 32 of them.
INLINE uint32_t low_bits(uint32_t x, int bits) { return x << (32 - bits) >> (32 - bits); }
INLINE int32_t signed_bits(uint32_t x, int bits) {
  return (int32_t)(x << (32 - bits)) >> (32 - bits);
}

INLINE uint32_t reverse_bits(uint32_t x) {
  x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
  x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
  return __builtin_bswap32((x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f));
}

// Bit searches give all ones if they find nothing.
INLINE uint32_t first_one_from_bottom(uint64_t x) {
  return x ? (uint32_t)__builtin_ctzll(x) : UINT32_MAX;
}
INLINE uint32_t first_one_from_top(uint64_t x, int bits) {
  return x ? (uint32_t)(__builtin_clzll(x) - (64 - bits)) : UINT32_MAX;
}

#endif
