#include "lib/reference/block_product.h"

// Half a block at a time, whose sums fill eight 256-bit registers.
enum { ROWS = BLOCK_EDGE / 2 };

typedef double Row __attribute__((vector_size(BLOCK_EDGE * sizeof(double)), aligned(8), may_alias));

static inline __attribute__((always_inline)) void multiply(const double *x, const double *y,
                                                           int depth, double *block) {
  for (int first = 0; first < BLOCK_EDGE; first += ROWS) {
    Row *rows = (Row *)block + first;
    Row sum0 = rows[0], sum1 = rows[1], sum2 = rows[2], sum3 = rows[3];
    for (int k = 0; k < depth; k++) {
      const double *column = x + k * BLOCK_EDGE + first;
      Row row = ((const Row *)y)[k];
      sum0 += column[0] * row;
      sum1 += column[1] * row;
      sum2 += column[2] * row;
      sum3 += column[3] * row;
    }
    rows[0] = sum0, rows[1] = sum1, rows[2] = sum2, rows[3] = sum3;
  }
}

#ifdef __x86_64__
__attribute__((target("avx2,fma"))) static void multiply_avx2(const double *x, const double *y,
                                                              int depth, double *block) {
  multiply(x, y, depth, block);
}
#endif

void block_product(const double *x, const double *y, int depth, double block[BLOCK_SIZE]) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    multiply_avx2(x, y, depth, block);
    return;
  }
#endif
  multiply(x, y, depth, block);
}
