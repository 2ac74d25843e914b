#include "runtime/library.h"

#include "base/error.h"

#include <dlfcn.h>
#include <stddef.h>

bool library_open(const char *path, int flags, Library *out, GabbroError *error) {
  *out = (Library){path, dlopen(path, RTLD_LAZY | RTLD_LOCAL | flags), NULL};
  if (out->handle)
    return true;
  const char *reason = dlerror();
  return fail(error, "%s", reason ? reason : "");
}

void *library_require(Library *library, const char *name) {
  void *function = dlsym(library->handle, name);
  if (!function && !library->missing)
    library->missing = name;
  return function;
}

bool library_check(const Library *library, GabbroError *error) {
  return !library->missing || fail(error, "%s has no function %s", library->path, library->missing);
}
