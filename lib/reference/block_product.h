// block_product.h: the reference's inner loop.
#ifndef GABBRO_LIB_REFERENCE_BLOCK_PRODUCT_H
#define GABBRO_LIB_REFERENCE_BLOCK_PRODUCT_H

enum { BLOCK_EDGE = 8, BLOCK_SIZE = BLOCK_EDGE * BLOCK_EDGE };

// Adds x[k][i] * y[k][j] to block[i][j] for each k below `depth`. Every row is BLOCK_EDGE long.
void block_product(const double *x, const double *y, int depth, double block[BLOCK_SIZE]);

#endif
