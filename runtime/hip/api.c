#include "runtime/hip/api.h"

#include "base/error.h"
#include "base/util.h"
#include "runtime/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const file_names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                         "libamdhip64.so"};

// Written once.
static HipApi api;
static bool loaded;
static GabbroError load_error;

static bool try_path(const char *path, int flags, GabbroError *error) {
  Library library;
  if (!library_open(path, flags, &library, error))
    return false;
  Library optional = library;
#define X(result, name, ...) api.name = library_require(&library, #name);
  HIP_FUNCTIONS(X)
#undef X
#define X(result, name, ...) api.name = library_require(&optional, #name);
  HIP_GRAPH_FUNCTIONS(X)
#undef X
  api.has_graphs = library_check(&optional, NULL);
  api.hipGetDevicePropertiesR0600 = library_require(&optional, "hipGetDevicePropertiesR0600");
  api.hipGetDeviceProperties =
      api.hipGetDevicePropertiesR0600 ? NULL : library_require(&library, "hipGetDeviceProperties");
  return library_check(&library, error);
}

// An empty folder stands for the dynamic loader's own search. Adds to `faults` what is wrong with a
// library that is there but does not load, such as a dependency that is missing.
static bool try_folder(const char *folder, GabbroError *faults) {
  for (int i = 0; i < COUNT_OF(file_names); i++) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/" : "", file_names[i]);
    GabbroError error;
    if (try_path(path, 0, &error))
      return true;
    bool absent = strncmp(error.message, path, strlen(path)) == 0 &&
                  strstr(error.message, ": cannot open shared object file");
    if (!absent && !strstr(faults->message, error.message))
      error_set(faults, "%s; %s", faults->message, error.message);
  }
  return false;
}

static bool search(GabbroError *error) {
  const char *chosen = secure_getenv("GABBRO_HIP_LIBRARY");
  if (chosen && *chosen)
    return try_path(chosen, 0, error) || fail_in(error, "cannot load GABBRO_HIP_LIBRARY");

  // The caller's pointers and streams belong to the copy that the process already has.
  for (int i = 0; i < COUNT_OF(file_names); i++)
    if (try_path(file_names[i], RTLD_NOLOAD, NULL))
      return true;

  const char *rocm = secure_getenv("ROCM_PATH");
  char rocm_folder[PATH_MAX / 2] = "";
  if (rocm && *rocm)
    snprintf(rocm_folder, sizeof rocm_folder, "%s/lib", rocm);
  GabbroError faults = {""};
  if ((*rocm_folder && try_folder(rocm_folder, &faults)) || try_folder("", &faults) ||
      try_folder("/opt/rocm/lib", &faults))
    return true;
  return fail(error,
              "cannot load %s, %s, %s or %s from %s%sthe library path or /opt/rocm/lib%s; install "
              "ROCm, or set ROCM_PATH or GABBRO_HIP_LIBRARY",
              file_names[0], file_names[1], file_names[2], file_names[3], rocm_folder,
              *rocm_folder ? ", " : "", faults.message);
}

static void load_once(void) { loaded = search(&load_error); }

bool hip_api_load(const HipApi **out_api, GabbroError *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_once);
  if (!loaded)
    return fail(error, "%s", load_error.message);
  *out_api = &api;
  return true;
}
