// A libcuda for one thread, which checks its calls and logs its launches but runs no kernel. Its
// clock gains a millisecond with each kernel, and at no other time.
//
//   MOCK_CUDA_DEVICES=80,90      the compute capability of each GPU
//   MOCK_CUDA_FAIL=cuMemAlloc_v2 a function that fails with CUDA_ERROR_UNKNOWN
#include "test/runtime/cuda/mock_cuda.h"
#include "runtime/cuda/api.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define X(name, ...) CudaResult name(__VA_ARGS__);
CUDA_FUNCTIONS(X)
#undef X

#define ERRORS(X)                                                                                  \
  X(CUDA_ERROR_INVALID_VALUE, 1)                                                                   \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                   \
  X(CUDA_ERROR_NOT_INITIALIZED, 3)                                                                 \
  X(CUDA_ERROR_INVALID_DEVICE, 101)                                                                \
  X(CUDA_ERROR_INVALID_CONTEXT, 201)                                                               \
  X(CUDA_ERROR_INVALID_PTX, 218)                                                                   \
  X(CUDA_ERROR_NOT_FOUND, 500)                                                                     \
  X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900)                                                    \
  X(CUDA_ERROR_UNKNOWN, 999)
#define X(name, code) name = (code),
enum { ERRORS(X) MAX_DEVICES = 4, MAX_DEPTH = 8, MAX_KERNELS = 8 };
#undef X
enum { FIRST_HANDLE = 70, STATIC_BYTES = 1024, DEFAULT_BYTES = 48 << 10, MOST_BYTES = 227 << 10 };

struct CUctx_st {
  int references;
};

struct CUfunc_st {
  CudaContext context;
  const char *entry; // In the module's text.
  int dynamic_bytes;
};

struct CUmod_st {
  char *text;
  struct CUfunc_st functions[MAX_KERNELS];
};

// A stream, an event or a graph: the kernels that it has captured, or the time.
struct CUstream_st {
  int kernels;
};

MockCuda mock_cuda;
static struct CUctx_st contexts[MAX_DEVICES];
static CudaContext stack[MAX_DEPTH];
static CudaStream capturing;
static bool initialized;
static int clock_time;

#define APPEND(text, capacity, ...)                                                                \
  snprintf((text) + strlen(text), (capacity) - strlen(text), __VA_ARGS__)
#define LOG(...) APPEND(mock_cuda.log, sizeof mock_cuda.log, __VA_ARGS__)

#define REQUIRE(condition, code)                                                                   \
  do {                                                                                             \
    if (!(condition))                                                                              \
      return (code);                                                                               \
  } while (0)

static CudaResult admit(const char *function, bool needs_context, bool breaks_capture) {
  const char *failing = getenv("MOCK_CUDA_FAIL");
  REQUIRE(!failing || strcmp(failing, function) != 0, CUDA_ERROR_UNKNOWN);
  REQUIRE(initialized, CUDA_ERROR_NOT_INITIALIZED);
  REQUIRE(!needs_context || mock_cuda.depth > 0, CUDA_ERROR_INVALID_CONTEXT);
  REQUIRE(!breaks_capture || !capturing, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  return CUDA_RESULT_SUCCESS;
}

#define ADMIT(...)                                                                                 \
  do {                                                                                             \
    CudaResult refusal = admit(__func__, __VA_ARGS__);                                             \
    REQUIRE(!refusal, refusal);                                                                    \
  } while (0)
#define ENTER() ADMIT(false, false)
#define ENTER_CONTEXT() ADMIT(true, false)
#define ENTER_OUTSIDE_CAPTURE() ADMIT(true, true)

// 0 if there is no such device.
static int capability(int index) {
  const char *list = getenv("MOCK_CUDA_DEVICES");
  for (int i = 0; list && i < index; i++)
    list = strchr(list, ',') ? strchr(list, ',') + 1 : NULL;
  return list && index >= 0 && index < MAX_DEVICES ? (int)strtol(list, NULL, 10) : 0;
}

static void *host_pointer(CudaAddress address) {
  return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static void *counted(void *object) {
  mock_cuda.objects += object != NULL;
  return object;
}

static CudaResult release(void *object) {
  mock_cuda.objects--;
  free(object);
  return CUDA_RESULT_SUCCESS;
}

static void *create_counter(int value) {
  CudaStream counter = counted(malloc(sizeof *counter));
  if (!counter)
    abort();
  counter->kernels = value;
  return counter;
}

static int *counter_of(void *object) { return &((CudaStream)object)->kernels; }

CudaResult cuGetErrorName(CudaResult result, const char **out_name) {
#define X(name, code) [name] = #name,
  static const char *const names[] = {ERRORS(X)};
#undef X
  *out_name = names[result];
  return *out_name ? CUDA_RESULT_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CudaResult cuInit(unsigned flags) {
  initialized = flags == 0;
  ENTER();
  return capability(0) ? CUDA_RESULT_SUCCESS : CUDA_RESULT_NO_DEVICE;
}

CudaResult cuDeviceGetCount(int *out_count) {
  ENTER();
  for (*out_count = 0; capability(*out_count);)
    ++*out_count;
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuDeviceGet(int *out_handle, int index) {
  ENTER();
  *out_handle = FIRST_HANDLE + index;
  return capability(index) ? CUDA_RESULT_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CudaResult cuDeviceGetName(char *name, int capacity, int handle) {
  ENTER();
  snprintf(name, capacity, "Mock GPU %d", handle - FIRST_HANDLE);
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuDeviceGetAttribute(int *out, unsigned attribute, int handle) {
  ENTER();
  int index = handle - FIRST_HANDLE;
  REQUIRE(capability(index), CUDA_ERROR_INVALID_DEVICE);
  const int values[] = {[CUDA_DEVICE_MULTIPROCESSORS] = 100 + index,
                        [CUDA_DEVICE_MAJOR] = capability(index) / 10,
                        [CUDA_DEVICE_MINOR] = capability(index) % 10,
                        [CUDA_DEVICE_SHARED_BYTES] = MOST_BYTES};
  *out = values[attribute];
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuDeviceTotalMem_v2(size_t *out_bytes, int handle) {
  ENTER();
  *out_bytes = (size_t)(handle - FIRST_HANDLE + 1) << 33;
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuDevicePrimaryCtxRetain(CudaContext *out_context, int handle) {
  ENTER();
  *out_context = counted(&contexts[handle - FIRST_HANDLE]);
  (*out_context)->references++;
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuDevicePrimaryCtxRelease_v2(int handle) {
  contexts[handle - FIRST_HANDLE].references--;
  return release(NULL);
}

CudaResult cuCtxPushCurrent_v2(CudaContext context) {
  ENTER();
  REQUIRE(context->references > 0 && mock_cuda.depth < MAX_DEPTH, CUDA_ERROR_INVALID_CONTEXT);
  stack[mock_cuda.depth++] = context;
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuCtxPopCurrent_v2(CudaContext *out_context) {
  REQUIRE(mock_cuda.depth > 0, CUDA_ERROR_INVALID_CONTEXT);
  *out_context = stack[--mock_cuda.depth];
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuCtxSynchronize(void) { return admit(__func__, true, true); }

CudaResult cuStreamSynchronize(CudaStream stream) {
  (void)stream;
  return admit(__func__, true, true);
}

CudaResult cuMemAlloc_v2(CudaAddress *out_address, size_t bytes) {
  ENTER_OUTSIDE_CAPTURE();
  void *pointer;
  REQUIRE(posix_memalign(&pointer, 256, bytes) == 0, CUDA_ERROR_OUT_OF_MEMORY);
  *out_address = (uintptr_t)counted(pointer);
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuMemFree_v2(CudaAddress address) {
  ENTER_OUTSIDE_CAPTURE();
  return release(host_pointer(address));
}

CudaResult cuMemcpyHtoD_v2(CudaAddress to, const void *from, size_t bytes) {
  ENTER_OUTSIDE_CAPTURE();
  memcpy(host_pointer(to), from, bytes);
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuMemcpyDtoH_v2(void *to, CudaAddress from, size_t bytes) {
  ENTER_OUTSIDE_CAPTURE();
  memcpy(to, host_pointer(from), bytes);
  return CUDA_RESULT_SUCCESS;
}

static const char *stream_name(CudaStream stream) {
  return !stream ? "default" : stream == capturing ? "captured" : "own";
}

#define DEFINE_MEMSET(function, Element)                                                           \
  CudaResult function(CudaAddress to, Element value, size_t count, CudaStream stream) {            \
    ADMIT(true, stream != capturing);                                                              \
    for (size_t i = 0; i < count; i++)                                                             \
      ((Element *)host_pointer(to))[i] = value;                                                    \
    LOG("%s: fill %zu x %#x\n", stream_name(stream), count, value);                                \
    return CUDA_RESULT_SUCCESS;                                                                    \
  }
DEFINE_MEMSET(cuMemsetD8Async, unsigned char)
DEFINE_MEMSET(cuMemsetD16Async, unsigned short)
DEFINE_MEMSET(cuMemsetD32Async, unsigned)

// NOLINTNEXTLINE(readability-non-const-parameter)
CudaResult cuModuleLoadDataEx(CudaModule *out_module, const void *image, unsigned count,
                              unsigned *options, void **settings) {
  ENTER_OUTSIDE_CAPTURE();
  REQUIRE(count == 2 && options[0] == CUDA_JIT_ERROR_LOG && options[1] == CUDA_JIT_ERROR_LOG_BYTES,
          CUDA_ERROR_INVALID_VALUE);
  if (strstr(image, "nonsense")) {
    snprintf(settings[0], (size_t)settings[1], "line 9; error: nonsense\nptxas fatal");
    return CUDA_ERROR_INVALID_PTX;
  }
  *out_module = counted(calloc(1, sizeof **out_module));
  if (!*out_module || !((*out_module)->text = strdup(image)))
    abort();
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuModuleUnload(CudaModule module) {
  free(module->text);
  return release(module);
}

CudaResult cuModuleGetFunction(CudaFunction *out_function, CudaModule module, const char *name) {
  ENTER_CONTEXT();
  char heading[256];
  snprintf(heading, sizeof heading, ".entry %s(", name);
  const char *entry = strstr(module->text, heading);
  CudaFunction function = module->functions;
  REQUIRE(entry, CUDA_ERROR_NOT_FOUND);
  entry += strlen(".entry ");
  while (function->entry && function->entry != entry)
    REQUIRE(++function < module->functions + MAX_KERNELS, CUDA_ERROR_OUT_OF_MEMORY);
  if (!function->entry)
    *function = (struct CUfunc_st){stack[mock_cuda.depth - 1], entry, DEFAULT_BYTES - STATIC_BYTES};
  *out_function = function;
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuFuncGetAttribute(int *out, unsigned attribute, CudaFunction function) {
  ENTER_CONTEXT();
  const int values[] = {[CUDA_FUNCTION_MAX_THREADS] = 512,
                        [CUDA_FUNCTION_STATIC_BYTES] = STATIC_BYTES,
                        [CUDA_FUNCTION_DYNAMIC_BYTES] = function->dynamic_bytes};
  *out = values[attribute];
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuFuncSetAttribute(CudaFunction function, unsigned attribute, int value) {
  ENTER_CONTEXT();
  REQUIRE(attribute == CUDA_FUNCTION_DYNAMIC_BYTES && value + STATIC_BYTES <= MOST_BYTES,
          CUDA_ERROR_INVALID_VALUE);
  function->dynamic_bytes = value;
  return CUDA_RESULT_SUCCESS;
}

// The encoding is text, for the launch to log.
CudaResult cuTensorMapEncodeTiled(CudaTensorMap *out, unsigned type, uint32_t rank, // NOLINT
                                  void *address, const uint64_t *extents, const uint64_t *strides,
                                  const uint32_t *box, const uint32_t *steps, unsigned interleave,
                                  unsigned swizzle, unsigned promotion, unsigned fill) {
  ENTER_CONTEXT();
  REQUIRE((uintptr_t)out % 64 == 0 && (uintptr_t)address % 16 == 0 && rank >= 1 && rank <= 5 &&
              interleave == CUDA_MAP_NO_INTERLEAVE && promotion == CUDA_MAP_L2_128 &&
              fill == CUDA_MAP_ZERO_FILL,
          CUDA_ERROR_INVALID_VALUE);
  char *text = (char *)out;
  snprintf(text, sizeof *out, "%p type %u swizzle %u", address, type, swizzle);
  for (uint32_t i = 0; i < rank; i++) {
    REQUIRE(steps[i] == 1, CUDA_ERROR_INVALID_VALUE);
    APPEND(text, sizeof *out, " %" PRIu32 "/%" PRIu64, box[i], extents[i]);
    if (i > 0)
      APPEND(text, sizeof *out, "*%" PRIu64, strides[i - 1]);
  }
  return CUDA_RESULT_SUCCESS;
}

static void log_parameters(const char *entry, void **parameters) {
  const char *end = strchr(entry, ')');
  for (const char *at = entry; (at = strstr(at + 1, ".param ")) && at < end; parameters++) {
    const char *type = at + strlen(".param .u");
    if (strncmp(type, "64", 2) == 0)
      LOG(" %p", *(void **)*parameters);
    else if (strncmp(type, "32", 2) == 0)
      LOG(" %d", *(int *)*parameters);
    else
      LOG(" {%.128s}", (char *)*parameters);
  }
}

CudaResult cuLaunchKernelEx(const CudaLaunchConfig *config, CudaFunction function,
                            void **parameters, void **extra) {
  ADMIT(true, config->stream != capturing);
  REQUIRE(function->context == stack[mock_cuda.depth - 1], CUDA_ERROR_INVALID_CONTEXT);
  REQUIRE(!extra && config->shared_bytes <= (unsigned)function->dynamic_bytes &&
              config->grid[1] * config->grid[2] * config->block[1] * config->block[2] == 1,
          CUDA_ERROR_INVALID_VALUE);
  LOG("%s: %.*s<%u, %u, %u>", stream_name(config->stream), (int)strcspn(function->entry, "("),
      function->entry, config->grid[0], config->block[0], config->shared_bytes);
  for (unsigned i = 0; i < config->attribute_count; i++) {
    const unsigned *value = config->attributes[i].value;
    if (config->attributes[i].id == CUDA_LAUNCH_CLUSTER)
      LOG(" cluster=%ux%ux%u", value[0], value[1], value[2]);
    else
      LOG(" %s=%u", config->attributes[i].id == CUDA_LAUNCH_EARLY ? "early" : "unknown", value[0]);
  }
  log_parameters(function->entry, parameters);
  LOG("\n");
  ++*(capturing ? &capturing->kernels : &clock_time);
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuStreamCreate(CudaStream *out_stream, unsigned flags) {
  ENTER_CONTEXT();
  REQUIRE(flags == CUDA_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE);
  *out_stream = create_counter(0);
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuEventCreate(CudaEvent *out_event, unsigned flags) {
  ENTER_CONTEXT();
  REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  *out_event = create_counter(0);
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuEventRecord(CudaEvent event, CudaStream stream) {
  ENTER_OUTSIDE_CAPTURE();
  REQUIRE(stream, CUDA_ERROR_INVALID_VALUE);
  *counter_of(event) = clock_time;
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuEventElapsedTime(float *out_milliseconds, CudaEvent start, CudaEvent stop) {
  ENTER_CONTEXT();
  *out_milliseconds = (float)(*counter_of(stop) - *counter_of(start));
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuStreamBeginCapture_v2(CudaStream stream, unsigned mode) {
  ENTER_OUTSIDE_CAPTURE();
  REQUIRE(stream && mode == CUDA_CAPTURE_THREAD_LOCAL, CUDA_ERROR_INVALID_VALUE);
  capturing = stream;
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuStreamEndCapture(CudaStream stream, CudaGraph *out_graph) {
  REQUIRE(stream && stream == capturing, CUDA_ERROR_INVALID_VALUE);
  capturing = NULL;
  ENTER_CONTEXT();
  *out_graph = create_counter(stream->kernels);
  stream->kernels = 0;
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuGraphInstantiateWithFlags(CudaGraphExec *out_executable, CudaGraph graph,
                                       unsigned long long flags) {
  ENTER_CONTEXT();
  REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  *out_executable = create_counter(*counter_of(graph));
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuGraphLaunch(CudaGraphExec executable, CudaStream stream) {
  ENTER_OUTSIDE_CAPTURE();
  LOG("%s: graph\n", stream_name(stream));
  clock_time += *counter_of(executable);
  return CUDA_RESULT_SUCCESS;
}

CudaResult cuStreamDestroy_v2(CudaStream stream) { return release(stream); }
CudaResult cuEventDestroy_v2(CudaEvent event) { return release(event); }
CudaResult cuGraphDestroy(CudaGraph graph) { return release(graph); }
CudaResult cuGraphExecDestroy(CudaGraphExec executable) { return release(executable); }
