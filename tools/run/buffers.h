// buffers.h: the arguments of a plan on a device, and as the host sees them.
#ifndef GABBRO_TOOLS_RUN_BUFFERS_H
#define GABBRO_TOOLS_RUN_BUFFERS_H

#include "gabbro/runtime.h"
#include "tools/run/data.h"

enum { BUFFER_FILL = 0xFF }; // Every byte of an output or a workspace, until the kernel writes it.

// On the emulator the host's views are the device's memory, except for `before` of an inout.
typedef struct {
  const GabbroArgument *argument;
  int64_t count; // Of elements; 0 for a scalar.
  size_t bytes;
  void *before; // What an input or inout holds before a launch; otherwise NULL.
  void *after;  // What an output or inout holds after one; otherwise NULL.
} Buffer;

typedef struct {
  GabbroDevice *device;
  const GabbroPlan *plan;
  int count;
  Buffer items[GABBRO_MAX_ARGUMENTS];
  GabbroValue values[GABBRO_MAX_ARGUMENTS]; // For the launch.
} Buffers;

// `scalars` has an entry for each argument, of which only the scalars' are read. Outputs and
// workspaces start as BUFFER_FILL. Call buffers_release() afterwards, whatever the result.
bool buffers_allocate(GabbroDevice *device, const GabbroPlan *plan, const GabbroValue *scalars,
                      Buffers *buffers, GabbroError *error);
void buffers_release(Buffers *buffers);

// Hands the buffers to another plan of the same problem, or to the same one afresh: the inputs are
// kept, the outputs are filled again, and the workspaces are new. The old plan must still exist.
bool buffers_rebind(Buffers *buffers, const GabbroPlan *plan, GabbroError *error);

// The values as the reference takes them: the scalars, and each `before`.
void buffers_host_values(const Buffers *buffers, GabbroValue out_values[GABBRO_MAX_ARGUMENTS]);

// Fills each `before` with test data.
void buffers_generate(const Buffers *buffers, const DataOptions *options);

// Queues the kernel on the buffers' values.
typedef struct {
  bool (*launch)(void *user, GabbroError *error);
  void *user;
} Launcher;

// Sends each `before` to the device, launches, waits, and fetches each `after`.
bool buffers_run(const Buffers *buffers, Launcher launcher, GabbroError *error);

// Sends an output's `after` to the device.
bool buffers_send_output(const Buffers *buffers, int index, GabbroError *error);

#endif
