#include "runtime/object/metadata.h"

#include "base/error.h"
#include "base/util.h"

#include <msgpack.h>
#include <stdlib.h>
#include <string.h>

static const msgpack_object *find(const msgpack_object *map, const char *key) {
  if (map->type != MSGPACK_OBJECT_MAP)
    return NULL;
  for (uint32_t i = 0; i < map->via.map.size; i++) {
    const msgpack_object_kv *entry = &map->via.map.ptr[i];
    if (entry->key.type == MSGPACK_OBJECT_STR && entry->key.via.str.size == strlen(key) &&
        memcmp(entry->key.via.str.ptr, key, strlen(key)) == 0)
      return &entry->val;
  }
  return NULL;
}

static bool to_number(const msgpack_object *value, const char *key, uint32_t *out,
                      GabbroError *error) {
  if (!value || value->type != MSGPACK_OBJECT_POSITIVE_INTEGER || value->via.u64 > INT32_MAX)
    return fail(error, "the metadata's %s is missing or not a number below 2^31", key);
  *out = (uint32_t)value->via.u64;
  return true;
}

static bool read_number(const msgpack_object *map, const char *key, bool required, uint32_t *out,
                        GabbroError *error) {
  const msgpack_object *value = find(map, key);
  return (!value && !required) || to_number(value, key, out, error);
}

static bool read_text(const msgpack_object *map, const char *key, bool required, char **out,
                      GabbroError *error) {
  const msgpack_object *value = find(map, key);
  if (value ? value->type != MSGPACK_OBJECT_STR : required)
    return fail(error, "the metadata's %s is missing or not a string", key);
  *out = value ? strndup(value->via.str.ptr, value->via.str.size) : strdup("");
  return *out || fail(error, "out of memory");
}

static bool read_argument(const msgpack_object *map, ObjectKernel *kernel, GabbroError *error) {
  int index = kernel->argument_count++;
  ObjectArgument *argument = &kernel->arguments[index];
  if (!read_text(map, ".name", false, &argument->name, error) ||
      !read_text(map, ".value_kind", true, &argument->kind, error) ||
      !read_number(map, ".offset", true, &argument->offset, error) ||
      !read_number(map, ".size", true, &argument->size, error))
    return false;
  uint32_t end = argument->offset + argument->size;
  if (end > kernel->kernarg_bytes)
    return fail(error, "argument %d ends at byte %u of a %u-byte argument segment", index, end,
                kernel->kernarg_bytes);
  argument->is_hidden = strncmp(argument->kind, "hidden_", strlen("hidden_")) == 0;
  if (argument->is_hidden)
    return true;
  if (kernel->explicit_argument_count != index)
    return fail(error, "explicit argument %d follows a hidden one", index);
  kernel->explicit_argument_count++;
  kernel->explicit_argument_bytes = (uint32_t)max64(kernel->explicit_argument_bytes, end);
  return true;
}

static bool read_arguments(const msgpack_object *list, ObjectKernel *kernel, GabbroError *error) {
  if (kernel->kernarg_bytes > OBJECT_MAX_KERNARG_BYTES)
    return fail(error, "it takes %u bytes of arguments; the limit is %d", kernel->kernarg_bytes,
                OBJECT_MAX_KERNARG_BYTES);
  if (!list)
    return true;
  if (list->type != MSGPACK_OBJECT_ARRAY)
    return fail(error, "the metadata's .args is not a list");
  kernel->arguments = calloc((size_t)list->via.array.size + 1, sizeof *kernel->arguments);
  if (!kernel->arguments)
    return fail(error, "out of memory");
  for (uint32_t i = 0; i < list->via.array.size; i++)
    if (!read_argument(&list->via.array.ptr[i], kernel, error))
      return false;
  return true;
}

static bool read_required_size(const msgpack_object *map, uint32_t size[3], GabbroError *error) {
  const char *key = ".reqd_workgroup_size";
  const msgpack_object *list = find(map, key);
  if (list && (list->type != MSGPACK_OBJECT_ARRAY || list->via.array.size != 3))
    return fail(error, "the metadata's %s is not three numbers", key);
  for (int axis = 0; list && axis < 3; axis++)
    if (!to_number(&list->via.array.ptr[axis], key, &size[axis], error))
      return false;
  return true;
}

static bool read_resources(const msgpack_object *map, ObjectKernel *kernel, GabbroError *error) {
  const struct {
    const char *key;
    uint32_t *out;
    bool required;
  } fields[] = {
      {".kernarg_segment_size", &kernel->kernarg_bytes, true},
      {".wavefront_size", &kernel->wave_size, true},
      {".max_flat_workgroup_size", &kernel->max_workgroup_size, true},
      {".vgpr_count", &kernel->vgprs, true},
      {".sgpr_count", &kernel->sgprs, true},
      {".group_segment_fixed_size", &kernel->lds_bytes, true},
      {".private_segment_fixed_size", &kernel->scratch_bytes, true},
      {".agpr_count", &kernel->agprs, false},
      {".vgpr_spill_count", &kernel->vgpr_spills, false},
      {".sgpr_spill_count", &kernel->sgpr_spills, false},
  };
  for (int i = 0; i < COUNT_OF(fields); i++)
    if (!read_number(map, fields[i].key, fields[i].required, fields[i].out, error))
      return false;
  if (kernel->wave_size != 32 && kernel->wave_size != 64)
    return fail(error, "its wave size is %u, not 32 or 64", kernel->wave_size);
  return read_required_size(map, kernel->required_workgroup_size, error);
}

static bool read_kernel(const msgpack_object *map, KernelLocator *locate, void *context,
                        ObjectKernel *kernel, GabbroError *error) {
  if (!read_text(map, ".name", true, &kernel->name, error))
    return false;
  char *symbol = NULL;
  bool ok =
      read_resources(map, kernel, error) && read_arguments(find(map, ".args"), kernel, error) &&
      read_text(map, ".symbol", true, &symbol, error) && locate(context, symbol, kernel, error);
  free(symbol);
  return ok || fail_in(error, "kernel %s", kernel->name);
}

static bool read_kernels(const msgpack_object *root, KernelLocator *locate, void *context,
                         CodeObject *object, GabbroError *error) {
  const msgpack_object *list = find(root, "amdhsa.kernels");
  if (!list || list->type != MSGPACK_OBJECT_ARRAY || list->via.array.size == 0)
    return fail(error, "the code object's metadata lists no kernel");
  uint32_t count = list->via.array.size;
  if (count > OBJECT_MAX_KERNELS)
    return fail(error, "the code object has %u kernels; the limit is %d", count,
                OBJECT_MAX_KERNELS);
  object->kernels = calloc(count, sizeof *object->kernels);
  if (!object->kernels)
    return fail(error, "out of memory");
  object->kernel_count = (int)count;
  for (uint32_t i = 0; i < count; i++)
    if (!read_kernel(&list->via.array.ptr[i], locate, context, &object->kernels[i], error))
      return false;
  return true;
}

bool metadata_read(const uint8_t *note, size_t size, KernelLocator *locate, void *context,
                   CodeObject *object, GabbroError *error) {
  msgpack_unpacked unpacked;
  msgpack_unpacked_init(&unpacked);
  size_t used = 0;
  bool ok =
      msgpack_unpack_next(&unpacked, (const char *)note, size, &used) == MSGPACK_UNPACK_SUCCESS
          ? read_kernels(&unpacked.data, locate, context, object, error)
          : fail(error, "the code object's metadata is not valid MessagePack");
  msgpack_unpacked_destroy(&unpacked);
  return ok;
}
