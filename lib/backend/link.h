// link.h: an AMDGPU object file to a loadable code object, with lld in this process.
#ifndef GABBRO_LIB_BACKEND_LINK_H
#define GABBRO_LIB_BACKEND_LINK_H

#include "gabbro/error.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  char *data; // The caller releases it with free().
  size_t size;
} Bytes;

// No file is written. An undefined symbol is an error. Links run one at a time.
bool link_code_object(const void *object, size_t size, Bytes *out_code, GabbroError *error);

#endif
