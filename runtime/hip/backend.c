// AMD GPUs through HIP's module interface.
#include "runtime/backend.h"
#include "base/error.h"
#include "runtime/hip/api.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
  HipModule module;
  HipFunction functions[]; // One for each launch of the plan.
} Program;

// For every function after count(), which has loaded it.
static const HipApi *hip(void) {
  const HipApi *api = NULL;
  hip_api_load(&api, NULL);
  return api;
}

static bool check(HipResult result, const char *function, GabbroError *error) {
  if (result == HIP_RESULT_SUCCESS)
    return true;
  hip()->hipGetLastError(); // Clears it, or the host program would take it for its own.
  const char *name = hip()->hipGetErrorName(result);
  return fail(error, "%s failed with %s (%u)", function, name ? name : "an unknown error", result);
}

#define CALL(function, arguments, error) check(hip()->function arguments, #function, error)

static bool count(int *out_count, GabbroError *error) {
  const HipApi *api;
  if (!hip_api_load(&api, error))
    return false;
  int found = 0;
  HipResult result = api->hipGetDeviceCount(&found);
  if (!check(result, "hipGetDeviceCount", error) && result != HIP_RESULT_NO_DEVICE)
    return false;
  if (result == HIP_RESULT_NO_DEVICE || found < 1)
    return fail(error, "HIP finds no GPU");
  *out_count = found;
  return true;
}

static void set_info(GabbroDeviceInfo *info, const char *name, const char *arch, int compute_units,
                     size_t memory_bytes) {
  snprintf(info->name, sizeof info->name, "%.*s", (int)sizeof info->name - 1, name);
  snprintf(info->arch, sizeof info->arch, "%.*s", (int)sizeof info->arch - 1, arch);
  info->compute_units = compute_units;
  info->memory_bytes = memory_bytes;
}

static bool describe(int index, GabbroDeviceInfo *info, GabbroError *error) {
  union {
    char room[4096]; // Releases within a major version have added fields at the end.
    HipProperties5 v5;
    HipProperties6 v6;
  } all = {{0}};
  if (hip()->hipGetDevicePropertiesR0600) {
    if (!CALL(hipGetDevicePropertiesR0600, (&all.v6, index), error))
      return false;
    set_info(info, all.v6.name, all.v6.gcnArchName, all.v6.multiProcessorCount,
             all.v6.totalGlobalMem);
  } else {
    if (!CALL(hipGetDeviceProperties, (&all.v5, index), error))
      return false;
    set_info(info, all.v5.name, all.v5.gcnArchName, all.v5.multiProcessorCount,
             all.v5.totalGlobalMem);
  }
  return true;
}

static bool enter(const GabbroDevice *device, int *out_previous, GabbroError *error) {
  return CALL(hipGetDevice, (out_previous), error) &&
         (*out_previous == device->index || CALL(hipSetDevice, (device->index), error));
}

static bool leave(const GabbroDevice *device, int previous, GabbroError *error) {
  return previous == device->index || CALL(hipSetDevice, (previous), error);
}

static bool allocate(GabbroDevice *device, size_t bytes, void **out_pointer, GabbroError *error) {
  (void)device;
  return CALL(hipMalloc, (out_pointer, bytes), error) ||
         fail_in(error, "cannot allocate %zu bytes", bytes);
}

static bool free_memory(GabbroDevice *device, void *pointer, GabbroError *error) {
  (void)device;
  return CALL(hipFree, (pointer), error);
}

static bool copy(void *to, const void *from, size_t bytes, bool to_device, GabbroError *error) {
  return CALL(hipMemcpy, (to, from, bytes, to_device ? HIP_COPY_TO_DEVICE : HIP_COPY_TO_HOST),
              error);
}

static bool fill_memory(const Fill *fill, void *stream, GabbroError *error) {
  if (fill->element_bytes == 1)
    return CALL(hipMemsetD8Async, (fill->to, (uint8_t)fill->pattern, fill->count, stream), error);
  if (fill->element_bytes == 2)
    return CALL(hipMemsetD16Async, (fill->to, (uint16_t)fill->pattern, fill->count, stream), error);
  return CALL(hipMemsetD32Async, (fill->to, (int)fill->pattern, fill->count, stream), error);
}

static bool synchronize(bool all_streams, GabbroError *error) {
  return all_streams ? CALL(hipDeviceSynchronize, (), error)
                     : CALL(hipStreamSynchronize, (NULL), error);
}

static void unload(void *opaque) {
  Program *program = opaque;
  // Queued launches still need the code. No caller could act on a failure here.
  synchronize(true, NULL);
  CALL(hipModuleUnload, (program->module), NULL);
  free(program);
}

static bool load(GabbroDevice *device, const void *code, size_t size, const GabbroPlan *plan,
                 void **out_program, GabbroError *error) {
  (void)device, (void)size;
  int launch_count = gabbro_plan_launch_count(plan);
  Program *program = calloc(1, sizeof *program + launch_count * sizeof(HipFunction));
  if (!program)
    return fail(error, "out of memory");
  if (!CALL(hipModuleLoadData, (&program->module, code), error)) {
    free(program);
    return false;
  }
  for (int i = 0; i < launch_count; i++) {
    const char *kernel = gabbro_plan_launch(plan, i)->kernel;
    if (!CALL(hipModuleGetFunction, (&program->functions[i], program->module, kernel), error)) {
      unload(program);
      return fail_in(error, "kernel '%s'", kernel);
    }
  }
  *out_program = program;
  return true;
}

static bool launch(GabbroDevice *device, void *opaque, const Dispatch *dispatch,
                   GabbroError *error) {
  (void)device;
  const Program *program = opaque;
  size_t bytes = dispatch->argument_bytes;
  void *extra[] = {(void *)HIP_EXTRA_BUFFER, dispatch->arguments, (void *)HIP_EXTRA_BUFFER_SIZE,
                   &bytes, (void *)HIP_EXTRA_END};
  return CALL(hipModuleLaunchKernel,
              (program->functions[dispatch->index], dispatch->grid, 1, 1, dispatch->launch->block,
               1, 1, dispatch->launch->dynamic_lds_bytes, dispatch->stream, NULL, extra),
              error) ||
         fail_in(error, "kernel '%s'", dispatch->launch->kernel);
}

static bool create_stopwatch(Stopwatch *watch, GabbroError *error) {
  HipStream stream = NULL;
  HipEvent start = NULL, stop = NULL;
  bool ok = CALL(hipStreamCreateWithFlags, (&stream, HIP_STREAM_NON_BLOCKING), error) &&
            CALL(hipEventCreate, (&start), error) && CALL(hipEventCreate, (&stop), error);
  *watch = (Stopwatch){stream, {start, stop}};
  return ok;
}

static void destroy_stopwatch(Stopwatch *watch) {
  if (watch->graph)
    CALL(hipGraphExecDestroy, (watch->graph), NULL);
  for (int i = 0; i < STOPWATCH_EVENTS && watch->events[i]; i++)
    CALL(hipEventDestroy, (watch->events[i]), NULL);
  if (watch->stream)
    CALL(hipStreamDestroy, (watch->stream), NULL);
}

static bool record(const Stopwatch *watch, int event, GabbroError *error) {
  return CALL(hipEventRecord, (watch->events[event], watch->stream), error);
}

static bool read_stopwatch(const Stopwatch *watch, float *out_milliseconds, GabbroError *error) {
  HipEvent start = watch->events[STOPWATCH_START], stop = watch->events[STOPWATCH_STOP];
  return CALL(hipStreamSynchronize, (watch->stream), error) &&
         CALL(hipEventElapsedTime, (out_milliseconds, start, stop), error);
}

static bool begin_capture(const Stopwatch *watch, GabbroError *error) {
  return (hip()->has_graphs || fail(error, "this HIP has no graphs")) &&
         CALL(hipStreamBeginCapture, (watch->stream, HIP_CAPTURE_THREAD_LOCAL), error);
}

static bool end_capture(Stopwatch *watch, bool keep, GabbroError *error) {
  HipGraph graph;
  if (!CALL(hipStreamEndCapture, (watch->stream, &graph), error))
    return false;
  HipGraphExec executable = NULL;
  bool ok = !keep || CALL(hipGraphInstantiate, (&executable, graph, NULL, NULL, 0), error);
  watch->graph = ok ? executable : NULL;
  CALL(hipGraphDestroy, (graph), NULL);
  return ok;
}

static bool replay(const Stopwatch *watch, GabbroError *error) {
  return CALL(hipGraphLaunch, (watch->graph, watch->stream), error);
}

static const Timing timing = {
    .capture_is_optional = true,
    .create = create_stopwatch,
    .destroy = destroy_stopwatch,
    .record = record,
    .read = read_stopwatch,
    .begin_capture = begin_capture,
    .end_capture = end_capture,
    .replay = replay,
};

const Backend hip_backend = {
    .name = "hip",
    .count = count,
    .describe = describe,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .free = free_memory,
    .copy = copy,
    .fill = fill_memory,
    .synchronize = synchronize,
    .load = load,
    .unload = unload,
    .launch = launch,
    .timing = &timing,
};
