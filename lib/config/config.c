#include "lib/config/config.h"

#include "base/error.h"
#include "base/util.h"
#include "lib/target/atoms.h"

#include <stdio.h>
#include <string.h>

enum { VERSION = 1, MAX_NUMBER = 4096 };
static const char prefix[] = "gabbro";

typedef enum { FIELD_NUMBERS, FIELD_ATOM, FIELD_SCHEDULE, FIELD_COPY } FieldKind;
typedef struct {
  const char *name;
  FieldKind kind;
  int count; // Of numbers, which are joined by 'x'.
  size_t offset;
} Field;

#define NUMBERS(name, count) {#name, FIELD_NUMBERS, count, offsetof(Config, name)}
static const Field fields[] = {
    NUMBERS(tile, 3),    NUMBERS(waves, 2),    {"atom", FIELD_ATOM},
    NUMBERS(parts, 2),   NUMBERS(slices, 1),   {"schedule", FIELD_SCHEDULE},
    NUMBERS(buffers, 1), {"copy", FIELD_COPY}, NUMBERS(group, 1),
};
static const char *const copy_names[] = {NULL, "registers", "direct"};

static const int *numbers_of(const Config *config, const Field *field) {
  return (const int *)((const char *)config + field->offset);
}

// NULL if the field is not set.
static const char *word_of(const Config *config, const Field *field) {
  if (field->kind == FIELD_SCHEDULE)
    return config->schedule ? config->schedule->name : NULL;
  return field->kind == FIELD_ATOM ? config->atom : copy_names[config->copy];
}

static bool is_set(const Config *config, const Field *field) {
  return field->kind == FIELD_NUMBERS ? *numbers_of(config, field) != 0
                                      : word_of(config, field) != NULL;
}

bool config_is_complete(const Config *config) {
  for (int i = 0; i < COUNT_OF(fields); i++)
    if (!is_set(config, &fields[i]))
      return false;
  return true;
}

void config_format(const Config *config, char out_text[CONFIG_TEXT_SIZE]) {
  char *end = out_text + sprintf(out_text, "%s%d", prefix, VERSION), separator = ':';
  for (const Field *field = fields; field < fields + COUNT_OF(fields); field++) {
    if (!is_set(config, field))
      continue;
    end += sprintf(end, "%c%s=", separator, field->name);
    separator = ',';
    if (field->kind != FIELD_NUMBERS)
      end += sprintf(end, "%s", word_of(config, field));
    for (int i = 0; i < field->count; i++)
      end += sprintf(end, i ? "x%d" : "%d", numbers_of(config, field)[i]);
  }
}

// Reads numbers up to MAX_NUMBER joined by `separator`. Returns how many, or -1.
static int parse_numbers(const char *text, char separator, int *out_numbers, int capacity) {
  for (int count = 0; count < capacity; text++) {
    int number = 0, digits = 0;
    for (; *text >= '0' && *text <= '9' && number <= MAX_NUMBER; text++, digits++)
      number = number * 10 + (*text - '0');
    if (digits == 0 || number > MAX_NUMBER || (*text && *text != separator))
      break;
    out_numbers[count++] = number;
    if (!*text)
      return count;
  }
  return -1;
}

static bool parse_value(const Field *field, const char *text, Config *config, GabbroError *error) {
  if (field->kind == FIELD_NUMBERS) {
    int *numbers = (int *)((char *)config + field->offset);
    bool ok = parse_numbers(text, 'x', numbers, field->count) == field->count;
    for (int i = 0; i < field->count; i++)
      ok = ok && numbers[i] > 0;
    return ok || fail(error, "%s=%s is not %s from 1 to %d", field->name, text,
                      (const char *[]){"a number", "MxN, each", "MxNxK, each"}[field->count - 1],
                      MAX_NUMBER);
  }
  if (field->kind == FIELD_ATOM && mma_atom_row(text))
    config->atom = mma_atom_row(text)->name;
  for (int i = 0; field->kind == FIELD_SCHEDULE && i < SCHEDULE_COUNT; i++)
    if (strcmp(text, schedules[i].name) == 0)
      config->schedule = &schedules[i];
  for (int i = 1; field->kind == FIELD_COPY && i < COUNT_OF(copy_names); i++)
    if (strcmp(text, copy_names[i]) == 0)
      config->copy = (CopyKind)i;
  return is_set(config, field) || fail(error, "there is no %s called '%s'", field->name, text);
}

static bool parse_fields(char *text, Config *config, GabbroError *error) {
  for (char *item; (item = strsep(&text, ","));) {
    const char *name = strsep(&item, "=");
    const Field *field = fields;
    while (field < fields + COUNT_OF(fields) && strcmp(field->name, name) != 0)
      field++;
    if (field == fields + COUNT_OF(fields))
      return fail(error, "there is no field called '%s'", name);
    if (is_set(config, field))
      return fail(error, "%s is given twice", name);
    if (!parse_value(field, item ? item : "", config, error))
      return false;
  }
  return true;
}

// Where each of rocMLIR's formats keeps what matters here. Its other fields steer its own lowering.
typedef struct {
  const char *prefix;
  int count, m, n, k, k_factor, split; // Positions from 1; 0 if absent.
} RocmlirFormat;

static const RocmlirFormat rocmlir_formats[] = {
    {"v4:", 14, 1, 2, 3, 7, 8}, {"v3:", 11, 1, 2, 3, 6, 7}, {"v2:", 9, 1, 2, 3, 6, 7},
    {"", 8, 1, 2, 3, 6, 0},     {"v3:", 9, 2, 3, 4, 0, 7},  {"v2:", 7, 2, 3, 4, 0, 7},
    {"", 6, 2, 3, 4, 0, 0},
};

static bool parse_rocmlir(const char *text, Config *config, GabbroError *error) {
  for (int i = 0; i < COUNT_OF(rocmlir_formats); i++) {
    const RocmlirFormat *format = &rocmlir_formats[i];
    size_t length = strlen(format->prefix);
    int at[16] = {1}; // An absent factor is 1.
    if (strncmp(text, format->prefix, length) != 0 ||
        parse_numbers(text + length, ',', at + 1, format->count) != format->count)
      continue;
    if (at[format->split] != 1)
      return fail(error, "split-K is not available");
    *config =
        (Config){.tile = {at[format->m], at[format->n], at[format->k] * at[format->k_factor]}};
    return (config->tile[0] && config->tile[1] && config->tile[2]) ||
           fail(error, "a side of its tile is 0");
  }
  return fail(error, "it is neither %s%d:NAME=VALUE,... nor a rocMLIR perf-config for a GEMM",
              prefix, VERSION);
}

static bool parse(const char *text, Config *config, GabbroError *error) {
  char copy[CONFIG_TEXT_SIZE], *rest = copy;
  if (snprintf(copy, sizeof copy, "%s", text) >= CONFIG_TEXT_SIZE)
    return fail(error, "it is longer than %d characters", CONFIG_TEXT_SIZE - 1);
  if (strncmp(text, prefix, strlen(prefix)) != 0)
    return parse_rocmlir(text, config, error);
  int version;
  const char *number = strsep(&rest, ":") + strlen(prefix);
  if (parse_numbers(number, 0, &version, 1) != 1 || version != VERSION)
    return fail(error, "its version is '%s', and this Gabbro reads version %d", number, VERSION);
  return !rest || !*rest || parse_fields(rest, config, error);
}

bool config_parse(const char *text, Config *out_config, GabbroError *error) {
  Config config = {0};
  if (text && *text && !parse(text, &config, error))
    return fail_in(error, "configuration '%.*s'", CONFIG_TEXT_SIZE, text);
  *out_config = config;
  return true;
}
