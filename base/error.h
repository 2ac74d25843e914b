// error.h: filling a GabbroError.
#ifndef GABBRO_BASE_ERROR_H
#define GABBRO_BASE_ERROR_H

#include "gabbro/error.h"

#include <stdbool.h>

// Sets the message, as one line. `error` may be NULL.
void error_set(GabbroError *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Puts "CONTEXT: " before the message that `error` already holds.
void error_prefix(GabbroError *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// The same, as expressions that are false: `return fail(error, "...")`.
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_in(...) (error_prefix(__VA_ARGS__), false)

#endif
