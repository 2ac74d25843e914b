// mock_cuda.h: what a test can see of the mock libcuda, whose `mock_cuda` it finds by dlsym().
#ifndef GABBRO_TEST_RUNTIME_CUDA_MOCK_CUDA_H
#define GABBRO_TEST_RUNTIME_CUDA_MOCK_CUDA_H

typedef struct {
  char log[1 << 14]; // A line for each fill and each launch, as they are queued or captured.
  int objects;       // Retained contexts, allocations, modules, streams, events and graphs.
  int depth;         // Of the stack of contexts.
} MockCuda;

#endif
