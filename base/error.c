#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static void format_line(GabbroError *line, const char *format, va_list arguments) {
  vsnprintf(line->message, sizeof line->message, format, arguments);
  for (char *c = line->message; *c; c++)
    if ((unsigned char)*c < ' ' || *c == 0x7f)
      *c = ' ';
}

void error_set(GabbroError *error, const char *format, ...) {
  if (!error)
    return;
  GabbroError line; // An argument may point into `error`.
  va_list arguments;
  va_start(arguments, format);
  format_line(&line, format, arguments);
  va_end(arguments);
  *error = line;
}

void error_prefix(GabbroError *error, const char *format, ...) {
  if (!error)
    return;
  GabbroError context;
  va_list arguments;
  va_start(arguments, format);
  format_line(&context, format, arguments);
  va_end(arguments);
  error_set(error, "%s: %s", context.message, error->message);
}
