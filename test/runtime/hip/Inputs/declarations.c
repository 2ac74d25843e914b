// Compiles only if runtime/hip/api.h agrees with the HIP headers on the include path.
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#if HIP_VERSION_MAJOR >= 6
#include <hip/hip_deprecated.h>
#undef hipGetDeviceProperties
#endif

#include "runtime/hip/api.h"

#define SAME(x, y) _Static_assert((x) == (y), #x)

#define X(result, name, ...)                                                                       \
  SAME(__builtin_types_compatible_p(__typeof__(name), result(__VA_ARGS__)), 1);
HIP_FUNCTIONS(X)
HIP_GRAPH_FUNCTIONS(X)

SAME((int)HIP_RESULT_SUCCESS, hipSuccess);
SAME((int)HIP_RESULT_NO_DEVICE, hipErrorNoDevice);
SAME((int)HIP_COPY_TO_DEVICE, hipMemcpyHostToDevice);
SAME((int)HIP_COPY_TO_HOST, hipMemcpyDeviceToHost);
SAME(HIP_STREAM_NON_BLOCKING, hipStreamNonBlocking);
SAME((int)HIP_CAPTURE_THREAD_LOCAL, hipStreamCaptureModeThreadLocal);
SAME(HIP_EXTRA_BUFFER, (size_t)HIP_LAUNCH_PARAM_BUFFER_POINTER);
SAME(HIP_EXTRA_BUFFER_SIZE, (size_t)HIP_LAUNCH_PARAM_BUFFER_SIZE);
SAME(HIP_EXTRA_END, (size_t)HIP_LAUNCH_PARAM_END);

#define SAME_FIELD(Ours, Theirs, field)                                                            \
  SAME(offsetof(Ours, field), offsetof(Theirs, field));                                            \
  SAME(__builtin_types_compatible_p(__typeof__(((Ours *)0)->field),                                \
                                    __typeof__(((Theirs *)0)->field)),                             \
       1)
#define SAME_PROPERTIES(Ours, Theirs, function)                                                    \
  SAME(__builtin_types_compatible_p(__typeof__(function), HipResult(Theirs *, int)), 1);           \
  SAME(sizeof(Ours), sizeof(Theirs));                                                              \
  SAME_FIELD(Ours, Theirs, name);                                                                  \
  SAME_FIELD(Ours, Theirs, totalGlobalMem);                                                        \
  SAME_FIELD(Ours, Theirs, multiProcessorCount);                                                   \
  SAME_FIELD(Ours, Theirs, gcnArchName)

#if HIP_VERSION_MAJOR >= 6
SAME_PROPERTIES(HipProperties6, hipDeviceProp_tR0600, hipGetDevicePropertiesR0600);
SAME_PROPERTIES(HipProperties5, hipDeviceProp_tR0000, hipGetDevicePropertiesR0000);
#else
SAME_PROPERTIES(HipProperties5, hipDeviceProp_t, hipGetDeviceProperties);
#endif
