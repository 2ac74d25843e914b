// Usage: host LIBLLVM PLUGIN. Runs the client from a shared library, in a process where another
// LLVM is global and in use.
#include <dlfcn.h>
#include <stdio.h>

static void *find(void *library, const char *name) {
  void *symbol = library ? dlsym(library, name) : NULL;
  if (!symbol)
    fprintf(stderr, "%s: %s\n", name, dlerror());
  return symbol;
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  void *llvm = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  void (*initialize)(void) = find(llvm, "LLVMInitializeAMDGPUTargetInfo");
  void *(*target_named)(const char *name) = find(llvm, "LLVMGetTargetFromName");
  if (!initialize || !target_named)
    return 1;
  initialize();
  void *target = target_named("amdgcn");
  int (*client_main)(void) = find(dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL), "client_main");
  return !target || !client_main || client_main() || target_named("amdgcn") != target;
}
