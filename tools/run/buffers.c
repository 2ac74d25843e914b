#include "tools/run/buffers.h"

#include "base/error.h"
#include "base/numbers.h"
#include "runtime/emulated.h"

#include <stdlib.h>

static bool make_view(void *shared, size_t bytes, void **out_view, GabbroError *error) {
  *out_view = shared ? shared : malloc(bytes);
  return *out_view || fail(error, "out of host memory for %zu bytes", bytes);
}

static bool allocate(Buffers *buffers, int index, const GabbroValue *scalars, GabbroError *error) {
  Buffer *buffer = &buffers->items[index];
  int64_t bytes = gabbro_argument_bytes(buffer->argument, scalars);
  if (bytes <= 0)
    return fail(error, "its size is zero or overflows");
  buffer->bytes = bytes;
  buffer->count = bytes / (int64_t)number_bytes(buffer->argument->type);
  void **pointer = &buffers->values[index].pointer;
  if (!gabbro_device_allocate(buffers->device, bytes, pointer, error))
    return false;

  void *shared = device_is_emulated(buffers->device) ? *pointer : NULL;
  switch (buffer->argument->role) {
  case GABBRO_ROLE_INPUT:
    return make_view(shared, bytes, &buffer->before, error);
  case GABBRO_ROLE_INOUT:
    return make_view(NULL, bytes, &buffer->before, error) &&
           make_view(shared, bytes, &buffer->after, error);
  case GABBRO_ROLE_OUTPUT: // The emulator's memory starts with this fill.
    return make_view(shared, bytes, &buffer->after, error) &&
           (shared || gabbro_device_fill(buffers->device, *pointer, BUFFER_FILL, bytes, error));
  default:
    return true;
  }
}

bool buffers_allocate(GabbroDevice *device, const GabbroPlan *plan, const GabbroValue *scalars,
                      Buffers *buffers, GabbroError *error) {
  *buffers = (Buffers){device, plan};
  while (buffers->count < gabbro_plan_argument_count(plan)) {
    int index = buffers->count++;
    const GabbroArgument *argument = gabbro_plan_argument(plan, index);
    buffers->items[index].argument = argument;
    if (argument->role == GABBRO_ROLE_SCALAR)
      buffers->values[index] = scalars[index];
    else if (!allocate(buffers, index, scalars, error))
      return fail_in(error, "cannot allocate '%s'", argument->name);
  }
  return true;
}

void buffers_release(Buffers *buffers) {
  for (int i = 0; i < buffers->count; i++) {
    Buffer *buffer = &buffers->items[i];
    void *pointer = buffers->values[i].pointer;
    if (buffer->argument->role == GABBRO_ROLE_SCALAR || !pointer)
      continue;
    if (buffer->before != pointer)
      free(buffer->before);
    if (buffer->after != pointer)
      free(buffer->after);
    gabbro_device_free(buffers->device, pointer, NULL);
  }
  *buffers = (Buffers){0};
}

void buffers_generate(const Buffers *buffers, const DataOptions *options) {
  for (int i = 0; i < buffers->count; i++) {
    const Buffer *buffer = &buffers->items[i];
    if (buffer->before)
      data_generate(options, i, buffer->argument->type, buffer->count, buffer->before);
  }
}

static bool send(const Buffers *buffers, int index, const void *view, GabbroError *error) {
  void *pointer = buffers->values[index].pointer;
  return !view || view == pointer ||
         gabbro_device_write(buffers->device, pointer, view, buffers->items[index].bytes, error);
}

static bool fetch(const Buffers *buffers, int index, void *view, GabbroError *error) {
  const void *pointer = buffers->values[index].pointer;
  return !view || view == pointer ||
         gabbro_device_read(buffers->device, view, pointer, buffers->items[index].bytes, error);
}

bool buffers_run(const Buffers *buffers, Launcher launcher, GabbroError *error) {
  for (int i = 0; i < buffers->count; i++)
    if (!send(buffers, i, buffers->items[i].before, error))
      return false;
  if (!launcher.launch(launcher.user, error) || !gabbro_device_synchronize(buffers->device, error))
    return false;
  for (int i = 0; i < buffers->count; i++)
    if (!fetch(buffers, i, buffers->items[i].after, error))
      return false;
  return true;
}

bool buffers_send_output(const Buffers *buffers, int index, GabbroError *error) {
  return send(buffers, index, buffers->items[index].after, error);
}
