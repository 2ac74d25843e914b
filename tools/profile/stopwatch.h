// stopwatch.h: timing the kernels of one problem on a GPU, over rotating sets of buffers.
#ifndef GABBRO_TOOLS_PROFILE_STOPWATCH_H
#define GABBRO_TOOLS_PROFILE_STOPWATCH_H

#include "gabbro/runtime.h"
#include "lib/reference/reference.h"

enum { STOPWATCH_MAX_SETS = 256 };

typedef struct {
  int64_t milliseconds; // About how long to spend on one kernel.
  int64_t sets;         // 0: enough to be larger than any GPU's caches.
  int64_t seed;
} StopwatchFlags;

typedef struct {
  double median, fastest, slowest; // Seconds a run, over the samples.
  double spread;                   // From the first quartile to the third, over the median.
  int samples, runs;               // Each sample is the mean of `runs` runs,
  int sets;                        // which rotate through this many sets.
  bool uses_graph;
} Timing;

typedef struct {
  GabbroDevice *device;
  double budget; // Seconds.
  int set_count;
  double traffic_bytes; // Of one run that reads each input and writes each output once.
  int argument_count;   // Without the workspaces, which each kernel gets anew.
  GabbroValue first_set[GABBRO_MAX_ARGUMENTS];
  size_t strides[GABBRO_MAX_ARGUMENTS]; // From a buffer to that of the next set; 0 for a scalar.
} Stopwatch;

// Allocates the sets, and fills their inputs with lifelike data that is fitted to `reference`.
// `plan` is that of any kernel of the problem. Call stopwatch_release() afterwards, whatever the
// result.
bool stopwatch_create(GabbroDevice *device, const Reference *reference, const GabbroPlan *plan,
                      const GabbroValue *scalars, const StopwatchFlags *flags, Stopwatch *stopwatch,
                      GabbroError *error);
void stopwatch_release(Stopwatch *stopwatch);

bool stopwatch_time(const Stopwatch *stopwatch, GabbroModule *module, const GabbroPlan *plan,
                    Timing *out_timing, GabbroError *error);

#endif
