// devices.c: `gabbro devices`, what kernels can run on.
#include "base/error.h"
#include "gabbro/runtime.h"
#include "tools/command.h"

#include <jansson.h>

typedef struct {
  bool json;
} Flags;

static const Option options[] = {
    {"json", OPTION_BOOL, offsetof(Flags, json), NULL, "Print an array with an object a device"},
    {0},
};

static bool print_json(const GabbroDeviceList *list, GabbroError *error) {
  json_t *devices = json_array();
  const GabbroDeviceInfo *info;
  int failed = 0;
  for (int i = 0; (info = gabbro_device_list_get(list, i)); i++)
    failed |= json_array_append_new(
        devices, json_pack("{ss ss ss? si sI}", "id", info->id, "name", info->name, "arch",
                           *info->arch ? info->arch : NULL, "compute_units", info->compute_units,
                           "memory_bytes", (json_int_t)info->memory_bytes));
  if (!failed) {
    json_dumpf(devices, stdout, JSON_INDENT(2));
    putchar('\n');
  }
  json_decref(devices);
  return !failed || fail(error, "a device's name is not UTF-8, or memory ran out");
}

static void print_text(const GabbroDeviceList *list) {
  const GabbroDeviceInfo *info;
  for (int i = 0; (info = gabbro_device_list_get(list, i)); i++) {
    printf("%-8s%-24s %s, ", info->id, *info->arch ? info->arch : "any chip", info->name);
    if (info->compute_units > 0)
      printf("%d compute units, ", info->compute_units);
    printf("%.1f GiB\n", (double)info->memory_bytes / (1 << 30));
  }
}

static bool run(const void *values, GabbroError *error) {
  const Flags *flags = values;
  GabbroDeviceList *list;
  if (!gabbro_device_list_create(&list, error))
    return false;
  const char *note;
  bool has_gpu = gabbro_device_list_count(list) > 1;
  for (int i = 0; !has_gpu && (note = gabbro_device_list_note(list, i)); i++)
    fprintf(stderr, "note: %s\n", note);
  bool ok = true;
  if (flags->json)
    ok = print_json(list, error);
  else
    print_text(list);
  gabbro_device_list_destroy(list);
  return ok;
}

const Command devices_command = {
    .name = "devices",
    .usage = "[flags]",
    .summary = "List the attached GPUs and the emulator",
    .options = options,
    .flags_size = sizeof(Flags),
    .run = run,
};
