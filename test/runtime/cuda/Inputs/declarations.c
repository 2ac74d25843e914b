// Compiles only if runtime/cuda/api.h agrees with the cuda.h on the include path.
#include <cuda.h>

#define CUDA_MAP_POINTER CUtensorMap *
#define CUDA_CONFIG_POINTER const CUlaunchConfig *
#include "runtime/cuda/api.h"

#define SAME(x, y) _Static_assert((x) == (y), #x)
#define SPELLING(name) #name

// The header renames a function whose interface has changed, and a name that it renames is the old
// function. cuEventElapsedTime has kept its interface, and only the old name is in every driver.
#define X(name, ...)                                                                               \
  SAME(__builtin_types_compatible_p(__typeof__(name), CudaResult(__VA_ARGS__)), 1);                \
  SAME(sizeof SPELLING(name) == sizeof #name || !__builtin_strcmp(#name, "cuEventElapsedTime"), 1);
CUDA_FUNCTIONS(X)
#undef X

#define X(name, theirs, value) SAME((int)name, (int)theirs);
CUDA_CONSTANTS(X)

SAME(sizeof(CudaTensorMap), sizeof(CUtensorMap));
SAME(_Alignof(CudaTensorMap) % _Alignof(CUtensorMap), 0);

#define SAME_FIELD(Ours, ours, Theirs, theirs)                                                     \
  SAME(offsetof(Ours, ours), offsetof(Theirs, theirs));                                            \
  SAME(sizeof(((Ours *)0)->ours), sizeof(((Theirs *)0)->theirs))

#define ATTRIBUTE(ours, theirs) SAME_FIELD(CudaLaunchAttribute, ours, CUlaunchAttribute, theirs)
SAME(sizeof(CudaLaunchAttribute), sizeof(CUlaunchAttribute));
ATTRIBUTE(id, id);
ATTRIBUTE(value[0], value.programmaticStreamSerializationAllowed);
ATTRIBUTE(value[0], value.clusterDim.x);
ATTRIBUTE(value[2], value.clusterDim.z);

#define CONFIG(ours, theirs) SAME_FIELD(CudaLaunchConfig, ours, CUlaunchConfig, theirs)
SAME(sizeof(CudaLaunchConfig), sizeof(CUlaunchConfig));
CONFIG(grid[0], gridDimX);
CONFIG(block[0], blockDimX);
CONFIG(shared_bytes, sharedMemBytes);
CONFIG(stream, hStream);
CONFIG(attributes, attrs);
CONFIG(attribute_count, numAttrs);
