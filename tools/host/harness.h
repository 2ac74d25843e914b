// harness.h: a `main` that fills a kernel's buffers, calls it, and checks or prints its results.
#ifndef GABBRO_TOOLS_HOST_HARNESS_H
#define GABBRO_TOOLS_HOST_HARNESS_H

#include "tools/options.h"
#include "tools/runner/runner.h"

#include <mlir-c/IR.h>

typedef enum { VERIFIER_NONE, VERIFIER_CPU, VERIFIER_MLIR, VERIFIER_CLONE, VERIFIER_GPU } Verifier;
typedef enum { RANDOM_WHOLE, RANDOM_REAL } RandomType;
// After the first, each names the one argument that is random.
typedef enum { RANDOM_ALL, RANDOM_FILTER, RANDOM_INPUT, RANDOM_OUTPUT } RandomSide;

typedef struct {
  const char *source; // "fixed", "none" or a seed.
  RandomType type;
  RandomSide side;
  OptionList whole_arguments;
  int64_t whole_minimum, whole_maximum, real_minimum, real_maximum;
} DataFlags;

typedef struct {
  const char *given;
  OptionReal rms_limit, abs_limit, rel_limit;
  RunnerReport report;
  bool print_reference, keep_config;
} CheckFlags;

typedef struct {
  const char *given;
  bool print_inputs, print_results;
  int64_t repeats, gpu;
  DataFlags data;
} MainFlags;

typedef struct {
  bool plain, cpu_only, check_on_cpu, check_on_gpu, clone;
  Verifier verifier;
  const char *function;
  MainFlags main;
  CheckFlags check;
} HarnessFlags;

// Fills a HarnessFlags, which must start as HARNESS_DEFAULTS.
extern const Option harness_options[];
#define HARNESS_DEFAULTS                                                                           \
  {                                                                                                \
    .main = {                                                                                      \
      .repeats = 1,                                                                                \
      .gpu = -1,                                                                                   \
      .data = {.source = "fixed", .whole_minimum = -5, .whole_maximum = 5, .real_maximum = 1}      \
    }                                                                                              \
  }

// VERIFIER_NONE, VERIFIER_CPU or VERIFIER_GPU.
Verifier harness_verifier(const HarnessFlags *flags);
bool harness_is_wanted(const HarnessFlags *flags);

// Refuses flags that contradict each other, or that would have no effect.
bool harness_check_flags(const HarnessFlags *flags, GabbroError *error);

// The kernel that --fut names, or the only one.
bool harness_find_kernel(MlirModule module, const HarnessFlags *flags, MlirOperation *out_kernel,
                         GabbroError *error);

// Adds `main`, and the reference that it compares with, to a module with a graph-level kernel.
bool harness_add(MlirModule module, const HarnessFlags *flags, GabbroError *error);

#endif
