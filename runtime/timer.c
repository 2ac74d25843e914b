// Timing runs of a module between two device events.
#include "base/error.h"
#include "runtime/backend.h"
#include "runtime/module.h"

#include <stdlib.h>
#include <string.h>

struct GabbroTimer {
  GabbroModule *module;
  GabbroDevice *device;
  const Timing *timing;
  Stopwatch watch;
  int value_count, set_count, run_count;
  GabbroValue values[];
};

static bool queue_runs(const GabbroTimer *timer, GabbroError *error) {
  for (int i = 0; i < timer->run_count; i++) {
    const GabbroValue *set = &timer->values[(size_t)(i % timer->set_count) * timer->value_count];
    if (!module_queue(timer->module, set, timer->watch.stream, error))
      return false;
  }
  return true;
}

static bool capture(GabbroTimer *timer, GabbroError *error) {
  if (!timer->timing->begin_capture(&timer->watch, error))
    return false;
  bool queued = queue_runs(timer, error);
  return timer->timing->end_capture(&timer->watch, queued, queued ? error : NULL) && queued;
}

static bool prepare(GabbroTimer *timer, GabbroError *error) {
  int previous;
  if (!device_enter(timer->device, &previous, error))
    return false;
  bool ok = timer->timing->create(&timer->watch, error) &&
            (capture(timer, error) || timer->timing->capture_is_optional);
  return device_leave(timer->device, previous, ok, error);
}

bool gabbro_timer_create(GabbroModule *module, const GabbroValue *values, int value_count,
                         int set_count, int run_count, GabbroTimer **out_timer,
                         GabbroError *error) {
  GabbroDevice *device = module_device(module);
  if (!device->backend->timing)
    return fail(error, "the emulator cannot time a kernel, since its time says nothing of a GPU's");
  if (run_count < 1 || run_count > GABBRO_MAX_TIMED_RUNS || set_count < 1 ||
      set_count > GABBRO_MAX_TIMED_RUNS)
    return fail(error, "a timer takes from 1 to %d sets of arguments and runs, not %d and %d",
                GABBRO_MAX_TIMED_RUNS, set_count, run_count);
  value_count = values ? value_count : 0;
  for (int i = 0; i < set_count; i++)
    if (!module_check_values(module, values ? values + (size_t)i * value_count : NULL, value_count,
                             error))
      return fail_in(error, "set %d", i);

  size_t bytes = (size_t)set_count * value_count * sizeof *values;
  GabbroTimer *timer = malloc(sizeof *timer + bytes);
  if (!timer)
    return fail(error, "out of memory");
  *timer = (GabbroTimer){module,    device,   device->backend->timing, {0}, value_count,
                         set_count, run_count};
  if (values)
    memcpy(timer->values, values, bytes);
  if (!prepare(timer, error)) {
    gabbro_timer_destroy(timer);
    return false;
  }
  *out_timer = timer;
  return true;
}

bool gabbro_timer_run(GabbroTimer *timer, double *out_seconds, GabbroError *error) {
  const Timing *timing = timer->timing;
  const Stopwatch *watch = &timer->watch;
  int previous;
  if (!device_enter(timer->device, &previous, error))
    return false;
  float milliseconds = 0;
  bool ok = timer->device->backend->synchronize(true, error) &&
            timing->record(watch, STOPWATCH_START, error) &&
            (watch->graph ? timing->replay(watch, error) : queue_runs(timer, error)) &&
            timing->record(watch, STOPWATCH_STOP, error) &&
            timing->read(watch, &milliseconds, error);
  *out_seconds = milliseconds / 1e3;
  return device_leave(timer->device, previous, ok, error);
}

bool gabbro_timer_uses_graph(const GabbroTimer *timer) { return timer->watch.graph; }

void gabbro_timer_destroy(GabbroTimer *timer) {
  if (!timer)
    return;
  int previous;
  bool entered = device_enter(timer->device, &previous, NULL);
  timer->timing->destroy(&timer->watch);
  if (entered)
    device_leave(timer->device, previous, true, NULL);
  free(timer);
}
