// tensor_map.h: the limits of NVIDIA's tensor memory accelerator.
#ifndef GABBRO_BASE_TENSOR_MAP_H
#define GABBRO_BASE_TENSOR_MAP_H

#include "gabbro/plan.h"

enum {
  TENSOR_MAP_BYTES = 128,    // Of an encoded map, as a kernel takes it.
  TENSOR_MAP_ALIGNMENT = 16, // Of the address, each stride and a row of the box, in bytes.
  TENSOR_MAP_MAX_BOX = 256,  // Elements, in each dimension.
};

typedef struct {
  uint64_t extents[GABBRO_MAX_TENSOR_MAP_RANK];
  uint64_t stride_bytes[GABBRO_MAX_TENSOR_MAP_RANK]; // The first is that of an element.
} TensorMapSizes;

// Checks what does not depend on a scalar: the box, the swizzle and the strides' alignment.
bool tensor_map_check_form(const GabbroTensorMap *map, GabbroType type, GabbroError *error);

// The map's sizes for the scalars in `values`. Refuses those that the hardware cannot hold, and a
// map that reaches past the end of `buffer`.
bool tensor_map_sizes(const GabbroTensorMap *map, const GabbroArgument *buffer,
                      const GabbroValue *values, TensorMapSizes *out, GabbroError *error);

#endif
