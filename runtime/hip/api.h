// api.h: the part of HIP that Gabbro calls, declared here so that building needs no ROCm.
// A test compares every line with the real headers.
#ifndef GABBRO_RUNTIME_HIP_API_H
#define GABBRO_RUNTIME_HIP_API_H

#include "gabbro/error.h"

#include <stdbool.h>
#include <stddef.h>

typedef unsigned HipResult;
typedef struct ihipModule_t *HipModule;
typedef struct ihipModuleSymbol_t *HipFunction;
typedef struct ihipStream_t *HipStream;
typedef struct ihipEvent_t *HipEvent;
typedef struct ihipGraph *HipGraph;
typedef struct hipGraphNode *HipGraphNode;
typedef struct hipGraphExec *HipGraphExec;

enum { HIP_RESULT_SUCCESS = 0, HIP_RESULT_NO_DEVICE = 100 };
enum { HIP_COPY_TO_DEVICE = 1, HIP_COPY_TO_HOST = 2 };
enum { HIP_STREAM_NON_BLOCKING = 1, HIP_CAPTURE_THREAD_LOCAL = 1 };
enum { HIP_EXTRA_BUFFER = 1, HIP_EXTRA_BUFFER_SIZE = 2, HIP_EXTRA_END = 3 };

// X(result, name, parameters...). These are the same in ROCm 5, 6 and 7.
// clang-format off
#define HIP_FUNCTIONS(X)                                                                           \
  X(const char *, hipGetErrorName, HipResult)                                                      \
  X(HipResult, hipGetLastError, void)                                                              \
  X(HipResult, hipGetDeviceCount, int *)                                                           \
  X(HipResult, hipGetDevice, int *)                                                                \
  X(HipResult, hipSetDevice, int)                                                                  \
  X(HipResult, hipMalloc, void **, size_t)                                                         \
  X(HipResult, hipFree, void *)                                                                    \
  X(HipResult, hipMemcpy, void *, const void *, size_t, unsigned)                                  \
  X(HipResult, hipMemsetD8Async, void *, unsigned char, size_t, HipStream)                         \
  X(HipResult, hipMemsetD16Async, void *, unsigned short, size_t, HipStream)                       \
  X(HipResult, hipMemsetD32Async, void *, int, size_t, HipStream)                                  \
  X(HipResult, hipStreamSynchronize, HipStream)                                                    \
  X(HipResult, hipStreamCreateWithFlags, HipStream *, unsigned)                                    \
  X(HipResult, hipStreamDestroy, HipStream)                                                        \
  X(HipResult, hipEventCreate, HipEvent *)                                                         \
  X(HipResult, hipEventDestroy, HipEvent)                                                          \
  X(HipResult, hipEventRecord, HipEvent, HipStream)                                                \
  X(HipResult, hipEventElapsedTime, float *, HipEvent, HipEvent)                                   \
  X(HipResult, hipDeviceSynchronize, void)                                                         \
  X(HipResult, hipModuleLoadData, HipModule *, const void *)                                       \
  X(HipResult, hipModuleUnload, HipModule)                                                         \
  X(HipResult, hipModuleGetFunction, HipFunction *, HipModule, const char *)                       \
  X(HipResult, hipModuleLaunchKernel, HipFunction, unsigned, unsigned, unsigned, unsigned,         \
    unsigned, unsigned, unsigned, HipStream, void **, void **)

// Only timing uses these, and it can do without them.
#define HIP_GRAPH_FUNCTIONS(X)                                                                     \
  X(HipResult, hipStreamBeginCapture, HipStream, unsigned)                                         \
  X(HipResult, hipStreamEndCapture, HipStream, HipGraph *)                                         \
  X(HipResult, hipGraphInstantiate, HipGraphExec *, HipGraph, HipGraphNode *, char *, size_t)      \
  X(HipResult, hipGraphDestroy, HipGraph)                                                          \
  X(HipResult, hipGraphLaunch, HipGraphExec, HipStream)                                            \
  X(HipResult, hipGraphExecDestroy, HipGraphExec)
// clang-format on

// hipDeviceProp_t, with only the fields that Gabbro reads. ROCm 6 rearranged it, and serves the new
// form as hipGetDevicePropertiesR0600.
typedef struct {
  char name[256];
  size_t totalGlobalMem;
  char unread0[72];
  int multiProcessorCount;
  char unread1[56];
  char gcnArchName[256];
  char unread2[140];
} HipProperties5;

typedef struct {
  char name[256];
  char unread0[32];
  size_t totalGlobalMem;
  char unread1[92];
  int multiProcessorCount;
  char unread2[768];
  char gcnArchName[256];
  char unread3[56];
} HipProperties6;

typedef struct {
#define X(result, name, ...) result (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
  HIP_FUNCTIONS(X)
  HIP_GRAPH_FUNCTIONS(X)
#undef X
  bool has_graphs;
  // One of these two is NULL.
  HipResult (*hipGetDeviceProperties)(HipProperties5 *, int);
  HipResult (*hipGetDevicePropertiesR0600)(HipProperties6 *, int);
} HipApi;

// Opens libamdhip64 on the first call and keeps it for the life of the process. A failure lists
// what was tried. docs/runtime.md gives the order.
bool hip_api_load(const HipApi **out_api, GabbroError *error);

#endif
