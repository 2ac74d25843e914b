// numbers.h: the elements of host buffers as numbers. A double holds any element exactly.
//
// `index` counts elements, and a buffer needs no alignment. Floats are rounded once, to nearest
// with ties to even, and overflow to infinity; integers wrap.
#ifndef GABBRO_BASE_NUMBERS_H
#define GABBRO_BASE_NUMBERS_H

#include "gabbro/types.h"

#include <stddef.h>
#include <stdint.h>

static inline size_t number_bytes(GabbroType type) { return (size_t)gabbro_type_bits(type) / 8; }

// The significant bits of a float type, the implicit one included; 0 for an integer type.
int number_precision(GabbroType type);

double f16_to_double(uint16_t bits);
double bf16_to_double(uint16_t bits);
uint16_t f16_from_double(double x);
uint16_t bf16_from_double(double x);

double number_load(GabbroType type, const void *buffer, int64_t index);
// For an integer type, `x` is first cut towards zero and limited to 64 bits, and NaN gives 0.
void number_store(GabbroType type, void *buffer, int64_t index, double x);

// What number_load() gives after number_store().
double number_round(GabbroType type, double x);

// The same in 64-bit integers, for integer types only.
int64_t number_load_integer(GabbroType type, const void *buffer, int64_t index);
void number_store_integer(GabbroType type, void *buffer, int64_t index, int64_t x);
int64_t number_wrap(GabbroType type, int64_t x);

#endif
