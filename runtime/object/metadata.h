// metadata.h: the MessagePack note that describes a code object's kernels.
#ifndef GABBRO_RUNTIME_OBJECT_METADATA_H
#define GABBRO_RUNTIME_OBJECT_METADATA_H

#include "runtime/object/object.h"

// Finds the descriptor symbol and fills the kernel's descriptor and code range.
typedef bool KernelLocator(void *context, const char *symbol, ObjectKernel *kernel,
                           GabbroError *error);

// Fills `object->kernels`, which object_destroy() releases even after a failure.
bool metadata_read(const uint8_t *note, size_t size, KernelLocator *locate, void *context,
                   CodeObject *object, GabbroError *error);

#endif
