// unit.h: cmocka, with the headers that it needs first and assertions on a GabbroError.
#ifndef GABBRO_TEST_UNIT_H
#define GABBRO_TEST_UNIT_H

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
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

#endif
