// backend.h: what a kind of device provides. device.c and module.c check every argument first.
#ifndef GABBRO_RUNTIME_BACKEND_H
#define GABBRO_RUNTIME_BACKEND_H

#include "gabbro/runtime.h"
#include "runtime/emulated.h"

// `count` elements of 1, 2 or 4 bytes, each the low bytes of `pattern`.
typedef struct {
  void *to;
  uint32_t pattern;
  size_t element_bytes, count;
} Fill;

// One launch of a plan, with its sizes worked out.
typedef struct {
  int index; // In the plan.
  const GabbroLaunch *launch;
  uint32_t grid;
  const GabbroValue *values; // One for each argument of the plan.
  void *arguments;           // Packed as an AMD code object lays them out.
  size_t argument_bytes;
  void *stream;
  const EmulatedRun *emulated; // May be NULL, and is on any device but the emulator.
} Dispatch;

enum { STOPWATCH_START, STOPWATCH_STOP, STOPWATCH_EVENTS };

// The driver's handles, each NULL until it is made.
typedef struct {
  void *stream, *events[STOPWATCH_EVENTS];
  void *graph; // Ready to launch.
} Stopwatch;

// What timer.c needs of a GPU.
typedef struct {
  bool capture_is_optional; // Without a graph, the launches are made one by one.
  // The events, and a stream that does not wait for the default one. Destroy it on failure too.
  bool (*create)(Stopwatch *watch, GabbroError *error);
  void (*destroy)(Stopwatch *watch);
  bool (*record)(const Stopwatch *watch, int event, GabbroError *error);
  bool (*read)(const Stopwatch *watch, float *out_milliseconds, GabbroError *error); // Waits.
  bool (*begin_capture)(const Stopwatch *watch, GabbroError *error);
  bool (*end_capture)(Stopwatch *watch, bool keep, GabbroError *error); // Sets `graph` if `keep`.
  bool (*replay)(const Stopwatch *watch, GabbroError *error);
} Timing;

typedef struct Backend Backend;

struct GabbroDevice {
  const Backend *backend;
  int index; // Among the back end's devices.
  GabbroDeviceInfo info;
  void *state; // The back end's own.
};

// The functions marked optional may be NULL.
struct Backend {
  const char *name;
  bool takes_ptx; // Else AMD code objects.
  // At least one, or the reason that there is none.
  bool (*count)(int *out_count, GabbroError *error);
  // Fills all but the id.
  bool (*describe)(int index, GabbroDeviceInfo *info, GabbroError *error);
  bool (*open)(GabbroDevice *device, GabbroError *error); // Optional.
  void (*close)(GabbroDevice *device);                    // Optional.

  // Optional. The first makes a device the calling thread's current one, and the second undoes
  // that. Everything below but check_range() is called between them.
  bool (*enter)(const GabbroDevice *device, int *out_previous, GabbroError *error);
  bool (*leave)(const GabbroDevice *device, int previous, GabbroError *error);

  bool (*allocate)(GabbroDevice *device, size_t bytes, void **out_pointer, GabbroError *error);
  bool (*free)(GabbroDevice *device, void *pointer, GabbroError *error);
  // Optional. Refuses a range that is not inside one allocation.
  bool (*check_range)(GabbroDevice *device, const void *pointer, size_t bytes, GabbroError *error);
  bool (*copy)(void *to, const void *from, size_t bytes, bool to_device, GabbroError *error);
  bool (*fill)(const Fill *fill, void *stream, GabbroError *error); // Queued, like a launch.
  // Optional, where nothing is queued. Waits for the default stream, or for all of them.
  bool (*synchronize)(bool all_streams, GabbroError *error);

  // `code`, which has a zero byte after it, and `plan` outlive the program.
  bool (*load)(GabbroDevice *device, const void *code, size_t size, const GabbroPlan *plan,
               void **out_program, GabbroError *error);
  void (*unload)(void *program);
  bool (*launch)(GabbroDevice *device, void *program, const Dispatch *dispatch, GabbroError *error);

  const Timing *timing; // Optional.
};

extern const Backend cuda_backend, hip_backend, emu_backend;

// Work on a device goes between these two, which leave the thread's current device as it was.
// device_leave() returns `ok`, unless it fails itself; an error names the device.
bool device_enter(const GabbroDevice *device, int *out_previous, GabbroError *error);
bool device_leave(const GabbroDevice *device, int previous, bool ok, GabbroError *error);

// Refuses a null pointer, and a range that the back end knows to be wrong.
bool device_check_range(GabbroDevice *device, const void *pointer, size_t bytes,
                        GabbroError *error);

// Whether the device runs code built for the target id `arch`; if not, why.
bool device_check_arch(const GabbroDeviceInfo *info, const char *arch, GabbroError *error);

#endif
