// product_types.h: the element types that a sum of products may have.
#ifndef GABBRO_LIB_FRONTEND_PRODUCT_TYPES_H
#define GABBRO_LIB_FRONTEND_PRODUCT_TYPES_H

#include "gabbro/error.h"
#include "gabbro/types.h"

// Checks the types of two factors, and gives `*result` its default if it has none. Messages call
// the operation `noun`.
bool product_types_complete(const char *noun, GabbroType first, GabbroType second,
                            GabbroType *result, GabbroError *error);

// Unlike floats are multiplied as f32, which holds either exactly.
static inline GabbroType product_factor_type(GabbroType first, GabbroType second) {
  return first == second ? first : GABBRO_TYPE_F32;
}

static inline GabbroType product_sum_type(GabbroType factor) {
  return gabbro_type_is_float(factor) ? GABBRO_TYPE_F32 : GABBRO_TYPE_I32;
}

#endif
