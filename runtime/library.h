// library.h: opening a driver's library at run time.
#ifndef GABBRO_RUNTIME_LIBRARY_H
#define GABBRO_RUNTIME_LIBRARY_H

#include "gabbro/error.h"

#include <stdbool.h>

typedef struct {
  const char *path;
  void *handle;
  const char *missing; // The first required function that it lacks.
} Library;

// `flags` are added to dlopen()'s. The library stays open for the life of the process.
bool library_open(const char *path, int flags, Library *out, GabbroError *error);

// NULL if it is not there, which library_check() then reports.
void *library_require(Library *library, const char *name);
bool library_check(const Library *library, GabbroError *error);

#endif
