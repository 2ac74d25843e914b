// NVIDIA GPUs through CUDA's driver API: devices, memory and timing.
#include "base/error.h"
#include "runtime/cuda/program.h"

#include <stdio.h>
#include <stdlib.h>

static bool count(int *out_count, GabbroError *error) {
  if (!cuda_api_load(error))
    return false;
  int found = 0;
  CudaResult result = cuda_api()->cuInit(0);
  if (result != CUDA_RESULT_NO_DEVICE &&
      !(cuda_check(result, "cuInit", error) && CUDA_CALL(cuDeviceGetCount, (&found), error)))
    return false;
  *out_count = found;
  return found > 0 || fail(error, "CUDA finds no GPU");
}

static bool describe(int index, GabbroDeviceInfo *info, GabbroError *error) {
  int handle, major, minor;
  size_t bytes;
  if (!CUDA_CALL(cuDeviceGet, (&handle, index), error) ||
      !CUDA_CALL(cuDeviceGetName, (info->name, (int)sizeof info->name - 1, handle), error) ||
      !CUDA_CALL(cuDeviceGetAttribute, (&major, CUDA_DEVICE_MAJOR, handle), error) ||
      !CUDA_CALL(cuDeviceGetAttribute, (&minor, CUDA_DEVICE_MINOR, handle), error) ||
      !CUDA_CALL(cuDeviceGetAttribute, (&info->compute_units, CUDA_DEVICE_MULTIPROCESSORS, handle),
                 error) ||
      !CUDA_CALL(cuDeviceTotalMem_v2, (&bytes, handle), error))
    return false;
  // The best target for the device: Hopper's own instructions need the suffix.
  snprintf(info->arch, sizeof info->arch, "sm_%d%d%s", major, minor,
           major == 9 && minor == 0 ? "a" : "");
  info->memory_bytes = bytes;
  return true;
}

static bool open_device(GabbroDevice *device, GabbroError *error) {
  CudaDevice *state = calloc(1, sizeof *state);
  if (!state)
    return fail(error, "out of memory");
  if (!CUDA_CALL(cuDeviceGet, (&state->handle, device->index), error) ||
      !CUDA_CALL(cuDevicePrimaryCtxRetain, (&state->context, state->handle), error)) {
    free(state);
    return fail_in(error, "cannot open %s", device->info.id);
  }
  device->state = state;
  return true;
}

static void close_device(GabbroDevice *device) {
  CudaDevice *state = device->state;
  CUDA_CALL(cuDevicePrimaryCtxRelease_v2, (state->handle), NULL);
  free(state);
}

static bool enter(const GabbroDevice *device, int *out_previous, GabbroError *error) {
  *out_previous = 0; // The driver keeps a stack.
  return CUDA_CALL(cuCtxPushCurrent_v2, (((const CudaDevice *)device->state)->context), error);
}

static bool leave(const GabbroDevice *device, int previous, GabbroError *error) {
  (void)device, (void)previous;
  CudaContext context;
  return CUDA_CALL(cuCtxPopCurrent_v2, (&context), error);
}

static bool allocate(GabbroDevice *device, size_t bytes, void **out_pointer, GabbroError *error) {
  (void)device;
  CudaAddress address;
  if (!CUDA_CALL(cuMemAlloc_v2, (&address, bytes), error))
    return fail_in(error, "cannot allocate %zu bytes", bytes);
  *out_pointer = (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
  return true;
}

static bool free_memory(GabbroDevice *device, void *pointer, GabbroError *error) {
  (void)device;
  return CUDA_CALL(cuMemFree_v2, ((uintptr_t)pointer), error);
}

static bool wait_for_stream(void *stream, GabbroError *error) {
  return CUDA_CALL(cuStreamSynchronize, (stream), error);
}

static bool copy(void *to, const void *from, size_t bytes, bool to_device, GabbroError *error) {
  if (!to_device)
    return CUDA_CALL(cuMemcpyDtoH_v2, (to, (uintptr_t)from, bytes), error);
  // From pageable memory, the call may return with the data still on its way.
  return CUDA_CALL(cuMemcpyHtoD_v2, ((uintptr_t)to, from, bytes), error) &&
         wait_for_stream(NULL, error);
}

static bool fill_memory(const Fill *fill, void *stream, GabbroError *error) {
  CudaAddress to = (uintptr_t)fill->to;
  switch (fill->element_bytes) {
  case 1:
    return CUDA_CALL(cuMemsetD8Async, (to, (uint8_t)fill->pattern, fill->count, stream), error);
  case 2:
    return CUDA_CALL(cuMemsetD16Async, (to, (uint16_t)fill->pattern, fill->count, stream), error);
  default:
    return CUDA_CALL(cuMemsetD32Async, (to, fill->pattern, fill->count, stream), error);
  }
}

static bool synchronize(bool all_streams, GabbroError *error) {
  return all_streams ? CUDA_CALL(cuCtxSynchronize, (), error) : wait_for_stream(NULL, error);
}

static bool create_stopwatch(Stopwatch *watch, GabbroError *error) {
  CudaStream stream = NULL;
  bool ok = CUDA_CALL(cuStreamCreate, (&stream, CUDA_STREAM_NON_BLOCKING), error);
  watch->stream = stream;
  for (int i = 0; ok && i < STOPWATCH_EVENTS; i++) {
    CudaEvent event = NULL;
    ok = CUDA_CALL(cuEventCreate, (&event, 0), error);
    watch->events[i] = event;
  }
  return ok;
}

static void destroy_stopwatch(Stopwatch *watch) {
  if (watch->graph)
    CUDA_CALL(cuGraphExecDestroy, (watch->graph), NULL);
  for (int i = 0; i < STOPWATCH_EVENTS && watch->events[i]; i++)
    CUDA_CALL(cuEventDestroy_v2, (watch->events[i]), NULL);
  if (watch->stream)
    CUDA_CALL(cuStreamDestroy_v2, (watch->stream), NULL);
}

static bool record(const Stopwatch *watch, int event, GabbroError *error) {
  return CUDA_CALL(cuEventRecord, (watch->events[event], watch->stream), error);
}

static bool read_stopwatch(const Stopwatch *watch, float *out_milliseconds, GabbroError *error) {
  return wait_for_stream(watch->stream, error) &&
         CUDA_CALL(
             cuEventElapsedTime,
             (out_milliseconds, watch->events[STOPWATCH_START], watch->events[STOPWATCH_STOP]),
             error);
}

static bool begin_capture(const Stopwatch *watch, GabbroError *error) {
  return CUDA_CALL(cuStreamBeginCapture_v2, (watch->stream, CUDA_CAPTURE_THREAD_LOCAL), error);
}

static bool end_capture(Stopwatch *watch, bool keep, GabbroError *error) {
  CudaGraph graph;
  if (!CUDA_CALL(cuStreamEndCapture, (watch->stream, &graph), error))
    return false;
  CudaGraphExec executable = NULL;
  bool ok = !keep || CUDA_CALL(cuGraphInstantiateWithFlags, (&executable, graph, 0), error);
  watch->graph = ok ? executable : NULL;
  CUDA_CALL(cuGraphDestroy, (graph), NULL);
  return ok;
}

static bool replay(const Stopwatch *watch, GabbroError *error) {
  return CUDA_CALL(cuGraphLaunch, (watch->graph, watch->stream), error);
}

static const Timing timing = {
    .create = create_stopwatch,
    .destroy = destroy_stopwatch,
    .record = record,
    .read = read_stopwatch,
    .begin_capture = begin_capture,
    .end_capture = end_capture,
    .replay = replay,
};

const Backend cuda_backend = {
    .name = "cuda",
    .takes_ptx = true,
    .count = count,
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .free = free_memory,
    .copy = copy,
    .fill = fill_memory,
    .synchronize = synchronize,
    .load = cuda_program_load,
    .unload = cuda_program_unload,
    .launch = cuda_program_launch,
    .timing = &timing,
};
