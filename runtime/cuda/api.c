#include "runtime/cuda/api.h"

#include "base/error.h"
#include "runtime/library.h"

#include <pthread.h>
#include <stdlib.h>

// Written once.
static CudaApi api;
static bool loaded;
static GabbroError load_error;

static bool bind(const char *path, GabbroError *error) {
  Library library;
  if (!library_open(path, 0, &library, error))
    return false;
#define X(name, ...) api.name = library_require(&library, #name);
  CUDA_FUNCTIONS(X)
#undef X
  return library_check(&library, error);
}

static void load_once(void) {
  const char *chosen = secure_getenv("GABBRO_CUDA_LIBRARY");
  if (chosen && *chosen)
    loaded = bind(chosen, &load_error) || fail_in(&load_error, "cannot load GABBRO_CUDA_LIBRARY");
  else
    loaded = bind("libcuda.so.1", &load_error) ||
             fail_in(&load_error, "cannot load an NVIDIA driver for CUDA 12 or later (install one, "
                                  "or set GABBRO_CUDA_LIBRARY)");
}

bool cuda_api_load(GabbroError *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_once);
  return loaded || fail(error, "%s", load_error.message);
}

const CudaApi *cuda_api(void) { return &api; }

bool cuda_check(CudaResult result, const char *function, GabbroError *error) {
  if (result == CUDA_RESULT_SUCCESS)
    return true;
  const char *name = NULL;
  if (api.cuGetErrorName(result, &name) != CUDA_RESULT_SUCCESS || !name)
    name = "an unknown error";
  return fail(error, "%s failed with %s (%u)", function, name, result);
}
