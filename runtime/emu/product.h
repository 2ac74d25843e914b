// product.h: the arithmetic of a matrix instruction, where the emulator spends most of its time.
#ifndef GABBRO_RUNTIME_EMU_PRODUCT_H
#define GABBRO_RUNTIME_EMU_PRODUCT_H

#include <stddef.h>

// d[i][j] += a[k][i] * b[k][j], one fused step for each k. Rows have `size` elements, 16 or 32.
void product_accumulate(const float *a, const float *b, float *d, size_t size, size_t depth);

#endif
