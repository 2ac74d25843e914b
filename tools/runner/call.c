// call.c: calling a kernel on host buffers, on a device or with the CPU reference.
#include "lib/ir/context.h"
#include "lib/reference/reference.h"
#include "tools/runner/runner.h"
#include "tools/runner/session.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
  int count;
  const GabbroArgument *parameters[GABBRO_MAX_ARGUMENTS];
  GabbroValue values[GABBRO_MAX_ARGUMENTS];
  size_t bytes[GABBRO_MAX_ARGUMENTS]; // Of each buffer, for these scalars.
} Call;

static void check(bool ok, const GabbroError *error) {
  if (!ok)
    session_fail("%s", error->message);
}

// Gives the call's parameters their values, once they are known to be in range and large enough.
static void bind_arguments(Call *call, const RunnerArgument *arguments, int64_t count) {
  int passed = call->count; // The workspaces come last, and are not the caller's.
  while (passed > 0 && call->parameters[passed - 1]->role == GABBRO_ROLE_WORKSPACE)
    passed--;
  if (count != passed)
    session_fail("the kernel takes %d arguments, but the call has %" PRId64, passed, count);
  for (int i = 0; i < passed; i++) {
    const GabbroArgument *parameter = call->parameters[i];
    int64_t value = arguments[i].value;
    if (parameter->role != GABBRO_ROLE_SCALAR)
      call->values[i].pointer = (void *)(intptr_t)value;
    else if (value >= parameter->minimum && value <= parameter->maximum)
      call->values[i].scalar = value;
    else
      session_fail("'%s' is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, parameter->name,
                   value, parameter->minimum, parameter->maximum);
  }
  for (int i = 0; i < call->count; i++) {
    const GabbroArgument *parameter = call->parameters[i];
    if (parameter->role == GABBRO_ROLE_SCALAR)
      continue;
    int64_t bytes = gabbro_argument_bytes(parameter, call->values);
    call->bytes[i] = (size_t)bytes;
    if (i >= passed)
      continue;
    if (bytes < 0 || bytes > arguments[i].bytes)
      session_fail("'%s' has %" PRId64 " bytes, but the kernel needs %" PRId64, parameter->name,
                   arguments[i].bytes, bytes);
    if (!call->values[i].pointer)
      session_fail("out of memory for the %" PRId64 " bytes of '%s'", bytes, parameter->name);
  }
}

static bool is_read(GabbroRole role) {
  return role == GABBRO_ROLE_INPUT || role == GABBRO_ROLE_INOUT;
}

static bool is_written(GabbroRole role) {
  return role == GABBRO_ROLE_OUTPUT || role == GABBRO_ROLE_INOUT;
}

// Outputs and workspaces start as 0xFF bytes, so that an element that is missed cannot look right.
static bool upload(GabbroDevice *device, const Call *call, int i, GabbroValue *out_value,
                   GabbroError *error) {
  *out_value = call->values[i];
  if (call->parameters[i]->role == GABBRO_ROLE_SCALAR)
    return true;
  if (!gabbro_device_allocate(device, call->bytes[i], &out_value->pointer, error))
    return false;
  if (!is_read(call->parameters[i]->role))
    return gabbro_device_fill(device, out_value->pointer, 0xFF, call->bytes[i], error);
  return gabbro_device_write(device, out_value->pointer, call->values[i].pointer, call->bytes[i],
                             error);
}

static bool download(GabbroDevice *device, const Call *call, int i, GabbroValue value,
                     GabbroError *error) {
  if (call->parameters[i]->role == GABBRO_ROLE_SCALAR)
    return true;
  if (is_written(call->parameters[i]->role) &&
      !gabbro_device_read(device, call->values[i].pointer, value.pointer, call->bytes[i], error))
    return false;
  return gabbro_device_free(device, value.pointer, error);
}

void gabbro_runner_launch(const void *code, size_t code_size, const char *manifest,
                          size_t manifest_size, const RunnerArgument *arguments, int64_t count) {
  GabbroError error;
  GabbroPlan *plan = NULL;
  check(gabbro_plan_from_json(manifest, manifest_size, &plan, &error), &error);
  Call call = {.count = gabbro_plan_argument_count(plan)};
  for (int i = 0; i < call.count; i++)
    call.parameters[i] = gabbro_plan_argument(plan, i);
  bind_arguments(&call, arguments, count);

  GabbroDevice *device = NULL;
  GabbroModule *module = session_load(code, code_size, plan, &device);
  GabbroValue on_device[GABBRO_MAX_ARGUMENTS] = {{0}};
  for (int i = 0; i < call.count; i++)
    check(upload(device, &call, i, &on_device[i], &error), &error);
  check(gabbro_module_launch(module, on_device, call.count, NULL, &error), &error);
  check(gabbro_device_synchronize(device, &error), &error);
  for (int i = 0; i < call.count; i++)
    check(download(device, &call, i, on_device[i], &error), &error);
  gabbro_plan_destroy(plan);
}

void gabbro_runner_reference(const char *text, size_t size, const RunnerArgument *arguments,
                             int64_t count) {
  GabbroError error;
  MlirContext context = ir_context_create();
  MlirModule module;
  check(ir_parse(context, text, size, "<reference>", &module, &error), &error);
  MlirOperation function = mlirBlockGetFirstOperation(mlirModuleGetBody(module));
  if (mlirOperationIsNull(function))
    session_fail("the reference is empty");
  Reference *reference = NULL;
  check(reference_create(function, &reference, &error), &error);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);

  Call call = {.count = reference_argument_count(reference)};
  for (int i = 0; i < call.count; i++)
    call.parameters[i] = reference_argument(reference, i);
  bind_arguments(&call, arguments, count);
  for (int i = 0; i < call.count; i++) // Gaps come back as they do from a device.
    if (call.parameters[i]->role == GABBRO_ROLE_OUTPUT)
      memset(call.values[i].pointer, 0xFF, call.bytes[i]);
  check(reference_run(reference, &(ReferenceCall){.values = call.values}, &error), &error);
  reference_destroy(reference);
}
