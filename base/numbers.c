#include "base/numbers.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <string.h>

enum { F16_FRACTION_BITS = 10, BF16_FRACTION_BITS = 7, DOUBLE_FRACTION_BITS = 52 };
enum { DOUBLE_BIAS = 1023, SIGN_16 = 0x8000 };

int number_precision(GabbroType type) {
  switch (type) {
  case GABBRO_TYPE_F32:
    return FLT_MANT_DIG;
  case GABBRO_TYPE_F16:
    return F16_FRACTION_BITS + 1;
  case GABBRO_TYPE_BF16:
    return BF16_FRACTION_BITS + 1;
  default:
    return 0;
  }
}

static float float_from_bits(uint32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

double f16_to_double(uint16_t bits) {
  uint32_t sign = (uint32_t)(bits & SIGN_16) << 16;
  uint32_t magnitude = bits & ~SIGN_16;
  if (magnitude < 0x0400)
    return copysign(magnitude * 0x1p-24, float_from_bits(sign));
  uint32_t rebias = magnitude >= 0x7C00 ? 255 - 31 : 127 - 15;
  return float_from_bits(sign | ((magnitude << 13) + (rebias << 23)));
}

double bf16_to_double(uint16_t bits) { return float_from_bits((uint32_t)bits << 16); }

// Encodes `x` in the 16-bit IEEE format that has this many fraction bits.
static inline uint16_t narrow(double x, int fraction_bits) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  uint16_t sign = bits >> 48 & SIGN_16;
  uint64_t infinity = SIGN_16 - (1U << fraction_bits);
  if (isnan(x))
    return (uint16_t)(sign | infinity | 1U << (fraction_bits - 1));

  int bias = (1 << (14 - fraction_bits)) - 1;
  int exponent = (int)(bits >> DOUBLE_FRACTION_BITS & 0x7FF) - DOUBLE_BIAS + bias;
  int dropped = DOUBLE_FRACTION_BITS - fraction_bits;
  if (exponent < 1) { // Subnormal.
    dropped += 1 - exponent;
    exponent = 1;
  }
  if (dropped > DOUBLE_FRACTION_BITS + 1)
    return sign;
  uint64_t one = 1ULL << DOUBLE_FRACTION_BITS;
  uint64_t significand = one | (bits & (one - 1));
  uint64_t is_odd = significand >> dropped & 1;
  uint64_t rounded = (significand + (1ULL << (dropped - 1)) - 1 + is_odd) >> dropped;
  // The leading bit, and a carry out of the fraction, both add to the exponent field.
  uint64_t magnitude = ((uint64_t)(exponent - 1) << fraction_bits) + rounded;
  return (uint16_t)(sign | (magnitude < infinity ? magnitude : infinity));
}

uint16_t f16_from_double(double x) { return narrow(x, F16_FRACTION_BITS); }
uint16_t bf16_from_double(double x) { return narrow(x, BF16_FRACTION_BITS); }

static uint16_t load_16(const void *buffer, int64_t index) {
  uint16_t bits;
  memcpy(&bits, (const char *)buffer + 2 * index, sizeof bits);
  return bits;
}

static uint32_t load_32(const void *buffer, int64_t index) {
  uint32_t bits;
  memcpy(&bits, (const char *)buffer + 4 * index, sizeof bits);
  return bits;
}

int64_t number_load_integer(GabbroType type, const void *buffer, int64_t index) {
  if (type == GABBRO_TYPE_I8)
    return ((const int8_t *)buffer)[index];
  assert(type == GABBRO_TYPE_I32);
  return (int32_t)load_32(buffer, index);
}

void number_store_integer(GabbroType type, void *buffer, int64_t index, int64_t x) {
  if (type == GABBRO_TYPE_I8) {
    ((uint8_t *)buffer)[index] = (uint8_t)x;
    return;
  }
  assert(type == GABBRO_TYPE_I32);
  memcpy((char *)buffer + 4 * index, &(uint32_t){(uint32_t)x}, 4);
}

double number_load(GabbroType type, const void *buffer, int64_t index) {
  switch (type) {
  case GABBRO_TYPE_F32:
    return float_from_bits(load_32(buffer, index));
  case GABBRO_TYPE_F16:
    return f16_to_double(load_16(buffer, index));
  case GABBRO_TYPE_BF16:
    return bf16_to_double(load_16(buffer, index));
  default:
    return (double)number_load_integer(type, buffer, index);
  }
}

static int64_t to_integer(double x) {
  if (isnan(x))
    return 0;
  if (fabs(x) >= 0x1p63)
    return x < 0 ? INT64_MIN : INT64_MAX;
  return (int64_t)x;
}

void number_store(GabbroType type, void *buffer, int64_t index, double x) {
  switch (type) {
  case GABBRO_TYPE_F32:
    memcpy((char *)buffer + 4 * index, &(float){(float)x}, 4);
    break;
  case GABBRO_TYPE_F16:
    memcpy((char *)buffer + 2 * index, &(uint16_t){f16_from_double(x)}, 2);
    break;
  case GABBRO_TYPE_BF16:
    memcpy((char *)buffer + 2 * index, &(uint16_t){bf16_from_double(x)}, 2);
    break;
  default:
    number_store_integer(type, buffer, index, to_integer(x));
  }
}

double number_round(GabbroType type, double x) {
  uint64_t element = 0;
  number_store(type, &element, 0, x);
  return number_load(type, &element, 0);
}

int64_t number_wrap(GabbroType type, int64_t x) {
  uint64_t element = 0;
  number_store_integer(type, &element, 0, x);
  return number_load_integer(type, &element, 0);
}
