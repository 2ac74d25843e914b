#include "lib/frontend/kernel_options.h"

#include "base/error.h"
#include "base/util.h"
#include "lib/ir/builder.h"
#include "lib/ir/query.h"

#include <string.h>

typedef enum { FIELD_STRING, FIELD_INT, FIELD_SWITCH } FieldKind;
typedef struct {
  const char *name;
  FieldKind kind;
  size_t offset;
} Field;

#define FIELD(name, kind) {#name, kind, offsetof(GabbroOptions, name)}
static const Field fields[] = {
    FIELD(arch, FIELD_STRING),
    FIELD(config, FIELD_STRING),
    FIELD(compute_units, FIELD_INT),
    FIELD(chiplets, FIELD_INT),
    FIELD(code_object_version, FIELD_INT),
    FIELD(mfma, FIELD_SWITCH),
    FIELD(wmma, FIELD_SWITCH),
    FIELD(dot, FIELD_SWITCH),
    FIELD(direct_to_lds, FIELD_SWITCH),
    FIELD(workspace, FIELD_SWITCH),
    FIELD(atomics, FIELD_SWITCH),
};
static const char *const switch_names[] = {"infer", "on", "off"};

bool is_kernel(MlirOperation op) { return ir_is(op, "func.func") && ir_has(op, "gabbro.kernel"); }

static bool read_field(const Field *field, MlirAttribute value, void *to, GabbroError *error) {
  if (field->kind == FIELD_INT) {
    int64_t number = ir_as_int(value, INT64_MAX);
    *(int *)to = (int)number;
    return number == (int)number || fail(error, "%s must be a 32-bit integer", field->name);
  }
  const char *text = ir_as_string(value, NULL);
  if (field->kind == FIELD_STRING) {
    *(const char **)to = text;
    return text || fail(error, "%s must be a string", field->name);
  }
  for (int i = 0; text && i < COUNT_OF(switch_names); i++) {
    if (strcmp(text, switch_names[i]) == 0) {
      *(GabbroSwitch *)to = (GabbroSwitch)i;
      return true;
    }
  }
  return fail(error, "%s must be \"infer\", \"on\" or \"off\"", field->name);
}

bool kernel_read_options(MlirOperation kernel, GabbroOptions *out_options, GabbroError *error) {
  GabbroOptions options = {sizeof options};
  MlirAttribute all = ir_attr(kernel, "gabbro.kernel");
  if (!mlirAttributeIsADictionary(all) && !mlirAttributeIsAUnit(all))
    return fail(error, "gabbro.kernel must be a dictionary");
  intptr_t count = mlirAttributeIsAUnit(all) ? 0 : mlirDictionaryAttrGetNumElements(all);
  for (intptr_t i = 0; i < count; i++) {
    MlirNamedAttribute entry = mlirDictionaryAttrGetElement(all, i);
    const char *name = mlirIdentifierStr(entry.name).data;
    const Field *field = fields;
    while (field < fields + COUNT_OF(fields) && strcmp(field->name, name) != 0)
      field++;
    if (field == fields + COUNT_OF(fields))
      return fail(error, "gabbro.kernel has an unknown key '%s'", name);
    if (!read_field(field, entry.attribute, (char *)&options + field->offset, error))
      return fail_in(error, "gabbro.kernel");
  }
  *out_options = options;
  return true;
}

// Null if the field is not set.
static MlirAttribute field_attr(MlirContext context, const Field *field, const void *from) {
  if (field->kind == FIELD_STRING) {
    const char *text = *(const char *const *)from;
    return text && *text ? ir_string_attr(context, text) : mlirAttributeGetNull();
  }
  int number = *(const int *)from;
  if (number == 0)
    return mlirAttributeGetNull();
  bool named = field->kind == FIELD_SWITCH && number > 0 && number < COUNT_OF(switch_names);
  return named ? ir_string_attr(context, switch_names[number]) : ir_i64_attr(context, number);
}

void kernel_set_options(MlirOperation kernel, const GabbroOptions *options) {
  MlirContext context = mlirOperationGetContext(kernel);
  MlirAttribute all = ir_attr(kernel, "gabbro.kernel");
  for (int i = 0; i < COUNT_OF(fields) && fields[i].offset < options->struct_size; i++) {
    MlirAttribute value = field_attr(context, &fields[i], (const char *)options + fields[i].offset);
    if (!mlirAttributeIsNull(value))
      all = ir_dictionary_with(all, fields[i].name, value);
  }
  ir_set_attr(kernel, "gabbro.kernel", all);
}

void kernel_override_options(MlirModule module, const GabbroOptions *options) {
  FOR_EACH_OP(op, mlirModuleGetBody(module)) {
    if (is_kernel(op))
      kernel_set_options(op, options);
  }
}
