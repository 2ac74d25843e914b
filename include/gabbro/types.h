// types.h: element types.
#ifndef GABBRO_TYPES_H
#define GABBRO_TYPES_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// The numbers are fixed: new types are appended.
typedef enum GabbroType {
  GABBRO_TYPE_NONE = 0, // In a description: use the default.
  GABBRO_TYPE_F32 = 1,
  GABBRO_TYPE_F16 = 2,
  GABBRO_TYPE_BF16 = 3,
  GABBRO_TYPE_I8 = 4,
  GABBRO_TYPE_I32 = 5,
} GabbroType;

// The name that flags and manifests use, such as "f16"; NULL for a value that is not a type.
const char *gabbro_type_name(GabbroType type);

// The type with that name or alias ("fp16"); GABBRO_TYPE_NONE if there is none.
GabbroType gabbro_type_from_name(const char *name);

// The width of one element; 0 for a value that is not a type.
int gabbro_type_bits(GabbroType type);

bool gabbro_type_is_float(GabbroType type);

#ifdef __cplusplus
}
#endif
#endif
