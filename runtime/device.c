// Finding and opening devices, and their memory.
#include "base/error.h"
#include "base/target_id.h"
#include "base/util.h"
#include "runtime/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// In order of preference.
static const Backend *const backends[] = {&cuda_backend, &hip_backend, &emu_backend};

struct GabbroDeviceList {
  GabbroDeviceInfo *devices;
  int count;
  GabbroError absences[COUNT_OF(backends)]; // Of the back ends that have no device.
  int absence_count;
};

static bool describe(const Backend *backend, int index, GabbroDeviceInfo *info,
                     GabbroError *error) {
  *info = (GabbroDeviceInfo){0};
  if (backend == &emu_backend)
    snprintf(info->id, sizeof info->id, "%s", backend->name);
  else
    snprintf(info->id, sizeof info->id, "%s:%d", backend->name, index);
  return backend->describe(index, info, error) || fail_in(error, "%s", info->id);
}

static bool list_backend(const Backend *backend, GabbroDeviceList *list, GabbroError *error) {
  int count;
  GabbroError *absence = &list->absences[list->absence_count];
  if (!backend->count(&count, absence)) {
    error_prefix(absence, "%s", backend->name);
    list->absence_count++;
    return true;
  }
  GabbroDeviceInfo *devices = realloc(list->devices, (list->count + count) * sizeof *devices);
  if (!devices)
    return fail(error, "out of memory");
  list->devices = devices;
  for (int i = 0; i < count; i++)
    if (!describe(backend, i, &devices[list->count++], error))
      return false;
  return true;
}

// With a target, only of the back ends that take its kind of code: starting a driver is slow.
static bool create_list(const TargetId *target, GabbroDeviceList **out_list, GabbroError *error) {
  GabbroDeviceList *list = calloc(1, sizeof *list);
  if (!list)
    return fail(error, "out of memory");
  for (int i = 0; i < COUNT_OF(backends); i++)
    if ((!target || backends[i]->takes_ptx == (target_id_capability(target) > 0)) &&
        !list_backend(backends[i], list, error)) {
      gabbro_device_list_destroy(list);
      return false;
    }
  *out_list = list;
  return true;
}

bool gabbro_device_list_create(GabbroDeviceList **out_list, GabbroError *error) {
  return create_list(NULL, out_list, error);
}

int gabbro_device_list_count(const GabbroDeviceList *list) { return list->count; }

const GabbroDeviceInfo *gabbro_device_list_get(const GabbroDeviceList *list, int index) {
  return index >= 0 && index < list->count ? &list->devices[index] : NULL;
}

const char *gabbro_device_list_note(const GabbroDeviceList *list, int index) {
  return index >= 0 && index < list->absence_count ? list->absences[index].message : NULL;
}

void gabbro_device_list_destroy(GabbroDeviceList *list) {
  if (list)
    free(list->devices);
  free(list);
}

static bool parse_id(const char *id, GabbroDevice *device) {
  size_t length = strcspn(id, ":");
  for (int i = 0; i < COUNT_OF(backends); i++)
    if (strlen(backends[i]->name) == length && strncmp(id, backends[i]->name, length) == 0)
      device->backend = backends[i];
  if (!device->backend || id[length] == '\0')
    return device->backend;
  const char *number = id + length + 1;
  size_t digits = strspn(number, "0123456789");
  device->index = (int)strtol(number, NULL, 10);
  return digits >= 1 && digits <= 9 && number[digits] == '\0';
}

static bool open_device(const char *id, GabbroDevice *device, GabbroError *error) {
  if (!id || !parse_id(id, device))
    return fail(error, "unknown device '%.100s'; a device is emu, hip[:N] or cuda[:N]",
                id ? id : "");
  const Backend *backend = device->backend;
  int count;
  if (!backend->count(&count, error))
    return fail_in(error, "cannot open %s", id);
  if (device->index >= count)
    return fail(error, "cannot open %s: the last %s device is number %d", id, backend->name,
                count - 1);
  return describe(backend, device->index, &device->info, error) &&
         (!backend->open || backend->open(device, error));
}

bool gabbro_device_open(const char *id, GabbroDevice **out_device, GabbroError *error) {
  GabbroDevice *device = calloc(1, sizeof *device);
  if (!device)
    return fail(error, "out of memory");
  if (!open_device(id, device, error)) {
    free(device);
    return false;
  }
  *out_device = device;
  return true;
}

bool device_check_arch(const GabbroDeviceInfo *info, const char *arch, GabbroError *error) {
  TargetId code, device;
  if (!target_id_parse(arch, &code, error))
    return false;
  if (strcmp(info->id, emu_backend.name) == 0)
    return target_id_capability(&code) == 0 ||
           fail(error, "the emulator runs no PTX: code for %s needs an NVIDIA GPU", arch);
  if (target_id_parse(info->arch, &device, NULL) && target_id_runs_on(&code, &device))
    return true;
  return fail(error, "%s (%s) is a %s and cannot run code for %s", info->id, info->name, info->arch,
              arch);
}

bool gabbro_device_open_for(const char *arch, GabbroDevice **out_device, GabbroError *error) {
  TargetId target;
  GabbroDeviceList *list;
  if (!target_id_parse(arch, &target, error) || !create_list(&target, &list, error))
    return false;
  int i = 0;
  GabbroError refusal = list->absences[0];
  while (i < list->count && !device_check_arch(&list->devices[i], arch, &refusal))
    i++;
  bool ok = i < list->count
                ? gabbro_device_open(list->devices[i].id, out_device, error)
                : fail(error, "no attached GPU runs %s, and the emulator runs no PTX: %s", arch,
                       refusal.message);
  gabbro_device_list_destroy(list);
  return ok;
}

const GabbroDeviceInfo *gabbro_device_info(const GabbroDevice *device) { return &device->info; }

bool device_is_emulated(const GabbroDevice *device) { return device->backend == &emu_backend; }

void gabbro_device_close(GabbroDevice *device) {
  if (device && device->backend->close)
    device->backend->close(device);
  free(device);
}

bool device_enter(const GabbroDevice *device, int *out_previous, GabbroError *error) {
  *out_previous = device->index;
  return !device->backend->enter || device->backend->enter(device, out_previous, error) ||
         fail_in(error, "%s", device->info.id);
}

bool device_leave(const GabbroDevice *device, int previous, bool ok, GabbroError *error) {
  if (device->backend->leave && !device->backend->leave(device, previous, ok ? error : NULL))
    ok = false;
  return ok || fail_in(error, "%s", device->info.id);
}

bool device_check_range(GabbroDevice *device, const void *pointer, size_t bytes,
                        GabbroError *error) {
  if (!pointer)
    return fail(error, "the device pointer is null");
  return !device->backend->check_range ||
         device->backend->check_range(device, pointer, bytes, error);
}

bool gabbro_device_allocate(GabbroDevice *device, size_t bytes, void **out_pointer,
                            GabbroError *error) {
  if (bytes == 0)
    return fail(error, "cannot allocate 0 bytes");
  int previous;
  void *pointer = NULL;
  if (!device_enter(device, &previous, error) ||
      !device_leave(device, previous, device->backend->allocate(device, bytes, &pointer, error),
                    error)) {
    gabbro_device_free(device, pointer, NULL);
    return false;
  }
  *out_pointer = pointer;
  return true;
}

bool gabbro_device_free(GabbroDevice *device, void *pointer, GabbroError *error) {
  int previous;
  return !pointer ||
         (device_enter(device, &previous, error) &&
          device_leave(device, previous, device->backend->free(device, pointer, error), error));
}

static bool copy(GabbroDevice *device, void *to, const void *from, size_t bytes, bool to_device,
                 GabbroError *error) {
  if (bytes == 0)
    return true;
  if (!(to_device ? from : to))
    return fail(error, "the host pointer is null");
  int previous;
  if (!device_enter(device, &previous, error))
    return false;
  bool ok = device_check_range(device, to_device ? to : from, bytes, error) &&
            device->backend->copy(to, from, bytes, to_device, error);
  return device_leave(device, previous, ok, error);
}

bool gabbro_device_write(GabbroDevice *device, void *to, const void *from, size_t bytes,
                         GabbroError *error) {
  return copy(device, to, from, bytes, true, error);
}

bool gabbro_device_read(GabbroDevice *device, void *to, const void *from, size_t bytes,
                        GabbroError *error) {
  return copy(device, to, from, bytes, false, error);
}

static bool synchronize(const Backend *backend, bool all_streams, GabbroError *error) {
  return !backend->synchronize || backend->synchronize(all_streams, error);
}

bool gabbro_device_fill(GabbroDevice *device, void *to, uint8_t byte, size_t bytes,
                        GabbroError *error) {
  if (bytes == 0)
    return true;
  int previous;
  if (!device_enter(device, &previous, error))
    return false;
  bool ok = device_check_range(device, to, bytes, error) &&
            device->backend->fill(&(Fill){to, byte, 1, bytes}, NULL, error) &&
            synchronize(device->backend, false, error);
  return device_leave(device, previous, ok, error);
}

bool gabbro_device_synchronize(GabbroDevice *device, GabbroError *error) {
  int previous;
  return device_enter(device, &previous, error) &&
         device_leave(device, previous, synchronize(device->backend, true, error), error);
}
