// util.h: small integer helpers.
#ifndef GABBRO_BASE_UTIL_H
#define GABBRO_BASE_UTIL_H

#include <stdbool.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int64_t min64(int64_t x, int64_t y) { return x < y ? x : y; }
static inline int64_t max64(int64_t x, int64_t y) { return x > y ? x : y; }
static inline int min_int(int x, int y) { return x < y ? x : y; }
static inline int max_int(int x, int y) { return x > y ? x : y; }
static inline int64_t ceil_div(int64_t x, int64_t y) { return x / y + (x % y > 0); }
static inline int64_t round_up(int64_t x, int64_t y) { return ceil_div(x, y) * y; }
static inline bool is_power_of_two(int64_t x) { return x > 0 && (x & (x - 1)) == 0; }

// Rounded down; `x` is positive.
static inline int log2_of(int64_t x) { return 63 - __builtin_clzll((uint64_t)x); }

static inline int64_t gcd64(int64_t x, int64_t y) {
  while (y != 0) {
    int64_t rest = x % y;
    x = y;
    y = rest;
  }
  return x < 0 ? -x : x;
}

#endif
