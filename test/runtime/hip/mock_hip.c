// A libamdhip64 whose GPUs are emulators, built with MOCK_ROCM set to 5 and to 6. Like the real one
// it ties memory and modules to the thread's current device, and reports a fault at the next wait.
//
//   MOCK_HIP_DEVICES=gfx1036,gfx1101   the target id of each GPU
//   MOCK_HIP_FAIL=hipMalloc            a function that fails with hipErrorUnknown
#include "base/target_id.h"
#include "runtime/emu/emu.h"
#include "runtime/hip/api.h"
#include "runtime/object/object.h"

#include <elf.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define X(result, name, ...) result name(__VA_ARGS__);
HIP_FUNCTIONS(X)
#undef X
HipResult hipGetDeviceProperties(HipProperties5 *out, int device);
HipResult hipGetDevicePropertiesR0600(HipProperties6 *out, int device);

#define ERRORS(X)                                                                                  \
  X(hipErrorInvalidValue, 1)                                                                       \
  X(hipErrorOutOfMemory, 2)                                                                        \
  X(hipErrorNoDevice, 100)                                                                         \
  X(hipErrorInvalidDevice, 101)                                                                    \
  X(hipErrorInvalidImage, 200)                                                                     \
  X(hipErrorNoBinaryForGpu, 209)                                                                   \
  X(hipErrorNotFound, 500)                                                                         \
  X(hipErrorLaunchFailure, 719)                                                                    \
  X(hipErrorUnknown, 999)
#define X(name, code) name = (code),
enum { ERRORS(X) MAX_DEVICES = 4, MAX_KERNELS = 8 };
#undef X

struct ihipModuleSymbol_t {
  HipModule module;
  const char *name;
};

struct ihipModule_t {
  int device;
  CodeObject *object;
  EmuProgram *program;
  struct ihipModuleSymbol_t functions[MAX_KERNELS];
};

static EmuMemory *memories[MAX_DEVICES];
static atomic_bool faulted[MAX_DEVICES];
static _Thread_local int current;
static _Thread_local HipResult last_error;

__attribute__((constructor)) static void create_memories(void) {
  for (int i = 0; i < MAX_DEVICES; i++)
    if (!emu_memory_create(&memories[i], NULL))
      abort();
}

static bool device_arch(int device, char arch[TARGET_ID_SIZE]) {
  const char *list = getenv("MOCK_HIP_DEVICES");
  for (int i = 0; list && i < device; i++)
    list = strchr(list, ',') ? strchr(list, ',') + 1 : NULL;
  if (!list || !*list || device < 0 || device >= MAX_DEVICES)
    return false;
  snprintf(arch, TARGET_ID_SIZE, "%.*s", (int)strcspn(list, ","), list);
  return true;
}

static bool is_told_to_fail(const char *function) {
  const char *name = getenv("MOCK_HIP_FAIL");
  return name && strcmp(name, function) == 0;
}

#define REQUIRE(condition, code)                                                                   \
  do {                                                                                             \
    if (!(condition))                                                                              \
      return last_error = (code);                                                                  \
  } while (0)
#define ENTER() REQUIRE(!is_told_to_fail(__func__), hipErrorUnknown)

const char *hipGetErrorName(HipResult result) {
#define X(name, code) [name] = #name,
  static const char *const names[] = {ERRORS(X)};
#undef X
  return names[result];
}

HipResult hipGetLastError(void) {
  HipResult result = last_error;
  last_error = HIP_RESULT_SUCCESS;
  return result;
}

HipResult hipGetDeviceCount(int *out_count) {
  ENTER();
  char arch[TARGET_ID_SIZE];
  *out_count = 0;
  while (device_arch(*out_count, arch))
    ++*out_count;
  REQUIRE(*out_count > 0, hipErrorNoDevice);
  return HIP_RESULT_SUCCESS;
}

// The fields that are not set hold a byte that shows a wrong offset.
#define DEFINE_PROPERTIES(function, Properties)                                                    \
  HipResult function(Properties out[1], int device) {                                              \
    ENTER();                                                                                       \
    memset(out, '?', sizeof *out);                                                                 \
    REQUIRE(device_arch(device, out->gcnArchName), hipErrorInvalidDevice);                         \
    snprintf(out->name, sizeof out->name, "Mock GPU %d", device);                                  \
    out->totalGlobalMem = (size_t)(device + 1) << 33;                                              \
    out->multiProcessorCount = 60 + device;                                                        \
    return HIP_RESULT_SUCCESS;                                                                     \
  }
DEFINE_PROPERTIES(hipGetDeviceProperties, HipProperties5)
#if MOCK_ROCM >= 6
DEFINE_PROPERTIES(hipGetDevicePropertiesR0600, HipProperties6)
#endif

HipResult hipGetDevice(int *out_device) {
  ENTER();
  *out_device = current;
  return HIP_RESULT_SUCCESS;
}

HipResult hipSetDevice(int device) {
  ENTER();
  char arch[TARGET_ID_SIZE];
  REQUIRE(device_arch(device, arch), hipErrorInvalidDevice);
  current = device;
  return HIP_RESULT_SUCCESS;
}

HipResult hipMalloc(void **out_pointer, size_t bytes) {
  ENTER();
  REQUIRE(emu_memory_allocate(memories[current], bytes, out_pointer, NULL), hipErrorOutOfMemory);
  return HIP_RESULT_SUCCESS;
}

HipResult hipFree(void *pointer) {
  ENTER();
  REQUIRE(emu_memory_free(memories[current], pointer, NULL), hipErrorInvalidValue);
  return HIP_RESULT_SUCCESS;
}

static HipResult wait_for_launches(void) {
  REQUIRE(!atomic_exchange(&faulted[current], false), hipErrorLaunchFailure);
  return HIP_RESULT_SUCCESS;
}

HipResult hipMemcpy(void *to, const void *from, size_t bytes, unsigned kind) {
  ENTER();
  REQUIRE(emu_memory_contains(memories[current], kind == HIP_COPY_TO_DEVICE ? to : from, bytes),
          hipErrorInvalidValue);
  memcpy(to, from, bytes);
  return wait_for_launches();
}

// The mock has no stream but the default one, so a refusal shows that a stream was passed on.
#define DEFINE_MEMSET(function, Element)                                                           \
  HipResult function(void *to, Element value, size_t count, HipStream stream) {                    \
    ENTER();                                                                                       \
    REQUIRE(!stream && emu_memory_contains(memories[current], to, count * sizeof value),           \
            hipErrorInvalidValue);                                                                 \
    for (size_t i = 0; i < count; i++)                                                             \
      ((Element *)to)[i] = value;                                                                  \
    return HIP_RESULT_SUCCESS;                                                                     \
  }
DEFINE_MEMSET(hipMemsetD8Async, unsigned char)
DEFINE_MEMSET(hipMemsetD16Async, unsigned short)
DEFINE_MEMSET(hipMemsetD32Async, int)

HipResult hipStreamSynchronize(HipStream stream) {
  ENTER();
  REQUIRE(!stream, hipErrorInvalidValue);
  return wait_for_launches();
}

HipResult hipDeviceSynchronize(void) {
  ENTER();
  return wait_for_launches();
}

static void destroy_module(HipModule module) {
  emu_program_destroy(module->program);
  object_destroy(module->object);
  free(module);
}

static HipResult load_module(HipModule module, const void *image) {
  const Elf64_Ehdr *header = image;
  size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
  REQUIRE(object_read(image, size, &module->object, NULL) &&
              emu_program_load(image, size, &module->program, NULL),
          hipErrorInvalidImage);
  char arch[TARGET_ID_SIZE];
  TargetId code, device;
  REQUIRE(device_arch(current, arch) && target_id_parse(arch, &device, NULL) &&
              target_id_parse(module->object->target_id, &code, NULL) &&
              target_id_runs_on(&code, &device),
          hipErrorNoBinaryForGpu);
  module->device = current;
  return HIP_RESULT_SUCCESS;
}

HipResult hipModuleLoadData(HipModule *out_module, const void *image) {
  ENTER();
  HipModule module = calloc(1, sizeof *module);
  REQUIRE(module, hipErrorOutOfMemory);
  HipResult result = load_module(module, image);
  if (result == HIP_RESULT_SUCCESS)
    *out_module = module;
  else
    destroy_module(module);
  return result;
}

HipResult hipModuleUnload(HipModule module) {
  destroy_module(module);
  return HIP_RESULT_SUCCESS;
}

HipResult hipModuleGetFunction(HipFunction *out_function, HipModule module, const char *name) {
  ENTER();
  const ObjectKernel *kernel = object_find_kernel(module->object, name);
  REQUIRE(kernel && kernel - module->object->kernels < MAX_KERNELS, hipErrorNotFound);
  *out_function = &module->functions[kernel - module->object->kernels];
  **out_function = (struct ihipModuleSymbol_t){module, kernel->name};
  return HIP_RESULT_SUCCESS;
}

HipResult hipModuleLaunchKernel(HipFunction function, unsigned grid_x, unsigned grid_y, // NOLINT
                                unsigned grid_z, unsigned block_x, unsigned block_y,
                                unsigned block_z, unsigned lds_bytes, HipStream stream,
                                void **parameters, void **extra) {
  ENTER();
  REQUIRE(function->module->device == current, hipErrorInvalidDevice);
  REQUIRE(!stream && !parameters && extra[0] == (void *)HIP_EXTRA_BUFFER &&
              extra[2] == (void *)HIP_EXTRA_BUFFER_SIZE && extra[4] == (void *)HIP_EXTRA_END,
          hipErrorInvalidValue);
  EmuLaunch launch = {
      function->name, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, lds_bytes,
      extra[1],       *(size_t *)extra[3]};
  if (!emu_launch(function->module->program, memories[current], &launch, NULL))
    faulted[current] = true;
  return HIP_RESULT_SUCCESS;
}
