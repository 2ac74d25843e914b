// program.h: loading PTX on an NVIDIA GPU and launching it, as runtime/backend.h describes.
#ifndef GABBRO_RUNTIME_CUDA_PROGRAM_H
#define GABBRO_RUNTIME_CUDA_PROGRAM_H

#include "runtime/backend.h"
#include "runtime/cuda/api.h"

// The state of an open device.
typedef struct {
  int handle;
  CudaContext context; // The primary one, which the CUDA runtime uses too.
} CudaDevice;

bool cuda_program_load(GabbroDevice *device, const void *code, size_t size, const GabbroPlan *plan,
                       void **out_program, GabbroError *error);
void cuda_program_unload(void *program);
bool cuda_program_launch(GabbroDevice *device, void *program, const Dispatch *dispatch,
                         GabbroError *error);

#endif
