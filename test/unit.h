// unit.h: cmocka, with the headers that it needs first, assertions on a GabbroError and test
// inputs.
#ifndef GABBRO_TEST_UNIT_H
#define GABBRO_TEST_UNIT_H

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#undef fail // cmocka has its own.
#include <cmocka.h>

// `call` succeeds. It takes `&error`, which the macro declares.
#define assert_ok(call)                                                                            \
  do {                                                                                             \
    GabbroError error = {""};                                                                      \
    if (!(call))                                                                                   \
      fail_msg("%s failed: %s", #call, error.message);                                             \
  } while (0)

// `call` fails with a message that contains `text`. It takes `&error`, which the macro declares.
#define assert_refused(call, text)                                                                 \
  do {                                                                                             \
    GabbroError error = {""};                                                                      \
    if (call)                                                                                      \
      fail_msg("%s succeeded instead of saying \"%s\"", #call, text);                              \
    if (!strstr(error.message, text))                                                              \
      fail_msg("\"%s\" does not contain \"%s\"", error.message, text);                             \
  } while (0)

// The file and a zero byte after it. `out_size` may be NULL. Release the result with free().
static inline char *read_test_file(const char *path, size_t *out_size) {
  FILE *file = fopen(path, "rb");
  long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  char *data = size >= 0 && fseek(file, 0, SEEK_SET) == 0 ? calloc(1, size + 1) : NULL;
  if (!data || fread(data, 1, size, file) != (size_t)size) {
    perror(path);
    abort();
  }
  fclose(file);
  if (out_size)
    *out_size = size;
  return data;
}

// `text` with its first `from`, which must be there, changed to `to`. Release it with free().
static inline char *replace_first(const char *text, const char *from, const char *to) {
  const char *place = strstr(text, from);
  char *edited;
  if (!place ||
      asprintf(&edited, "%.*s%s%s", (int)(place - text), text, to, place + strlen(from)) < 0) {
    fprintf(stderr, "cannot replace %s\n", from);
    abort();
  }
  return edited;
}

#endif
