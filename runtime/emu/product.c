#include "runtime/emu/product.h"

#include "runtime/emu/lanes.h"

// The sums of a block stay in eight AVX registers.
enum { BLOCK_ROWS = 4, BLOCK_COLUMNS = 16 };

// Fully unrolled, so that the compiler keeps the block in registers.
#define FOR_BLOCK(i, j)                                                                            \
  _Pragma("GCC unroll 4") for (size_t i = 0; (i) < BLOCK_ROWS; (i)++)                              \
      _Pragma("GCC unroll 16") for (size_t j = 0; (j) < BLOCK_COLUMNS; (j)++)

HOT static void multiply(const float *a, const float *b, float *restrict d, size_t size,
                         size_t depth) {
  for (size_t row = 0; row < size; row += BLOCK_ROWS) {
    for (size_t column = 0; column < size; column += BLOCK_COLUMNS) {
      float sums[BLOCK_ROWS][BLOCK_COLUMNS];
      FOR_BLOCK(i, j) { sums[i][j] = d[(row + i) * size + column + j]; }
      for (size_t k = 0; k < depth; k++)
        FOR_BLOCK(i, j) {
          sums[i][j] = fmaf(a[k * size + row + i], b[k * size + column + j], sums[i][j]);
        }
      FOR_BLOCK(i, j) { d[(row + i) * size + column + j] = sums[i][j]; }
    }
  }
}

void product_accumulate(const float *a, const float *b, float *d, size_t size, size_t depth) {
  multiply(a, b, d, size, depth);
}
