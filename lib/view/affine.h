// affine.h: arithmetic on MLIR's affine expressions.
#ifndef GABBRO_LIB_VIEW_AFFINE_H
#define GABBRO_LIB_VIEW_AFFINE_H

#include <mlir-c/AffineExpr.h>

static inline MlirAffineExpr affine_constant_like(MlirAffineExpr x, int64_t n) {
  return mlirAffineConstantExprGet(mlirAffineExprGetContext(x), n);
}

static inline MlirAffineExpr affine_offset(MlirAffineExpr x, int64_t n) {
  return mlirAffineAddExprGet(x, affine_constant_like(x, n));
}

static inline MlirAffineExpr affine_scale(MlirAffineExpr x, int64_t n) {
  return mlirAffineMulExprGet(x, affine_constant_like(x, n));
}

// x + y * n
static inline MlirAffineExpr affine_add(MlirAffineExpr x, MlirAffineExpr y, int64_t n) {
  return mlirAffineAddExprGet(x, affine_scale(y, n));
}

static inline MlirAffineExpr affine_div(MlirAffineExpr x, int64_t n) {
  return mlirAffineFloorDivExprGet(x, affine_constant_like(x, n));
}

static inline MlirAffineExpr affine_mod(MlirAffineExpr x, int64_t n) {
  return mlirAffineModExprGet(x, affine_constant_like(x, n));
}

#endif
