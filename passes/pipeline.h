// pipeline.h: the kernel pipeline, from graph-level functions to code objects.
#ifndef GABBRO_PASSES_PIPELINE_H
#define GABBRO_PASSES_PIPELINE_H

#include "gabbro/compiler.h"

#include <mlir-c/IR.h>
#include <mlir-c/Pass.h>

// Each stage takes what the one before it leaves, and passes over kernels that are already further
// on. Host functions in the module are left alone.
typedef enum {
  STAGE_IMPORT,    // Turns functions in other dialects into graph-level kernels.
  STAGE_CONFIGURE, // Chooses or checks each kernel's configuration.
  STAGE_GPU,       // Leaves gpu.module @K_module in upstream dialects, and K as a declaration.
  STAGE_ROCDL,     // Converts each gpu.module to the LLVM dialect.
  STAGE_BINARY,    // Replaces each gpu.module with gpu.binary @K_module.
} Stage;

typedef struct {
  int opt_level;      // LLVM's, from 0 to 3.
  bool verify_passes; // Verify the IR after each pass.
  // If not NULL, called with the pass manager before it runs: to turn on printing or timing.
  void (*prepare)(MlirPassManager manager, void *user);
  // If not NULL, called with each code object's optimised LLVM IR, and with its assembly.
  void (*on_llvm)(const char *text, size_t size, void *user);
  void (*on_assembly)(const char *text, size_t size, void *user);
  void *user;
} PipelineOptions;

// Runs every stage up to and including `last`.
bool pipeline_run(MlirModule module, Stage last, const PipelineOptions *options,
                  GabbroError *error);

// Adds the stages from `first` to `last` to a pass manager that someone else runs, on a module. The
// level is LLVM's, from 0 to 3. The context needs the dialects of ir_register_dialects(), unless
// `last` is before STAGE_GPU.
bool pipeline_add(MlirPassManager manager, Stage first, Stage last, int opt_level);

// Those of a pass whose data outlives it and its clones.
MlirExternalPassCallbacks pipeline_callbacks(void (*run)(MlirOperation op, MlirExternalPass pass,
                                                         void *user));

// Makes Gabbro's passes, and the upstream ones that it links, known to textual pass pipelines.
void pipeline_register_passes(void);

// Gabbro's own passes in pipeline order, for `gabbro opt`; NULL past the last.
const char *pipeline_pass_name(int index);
const char *pipeline_pass_description(int index);

// After STAGE_BINARY: the code object and the plan of the kernel that `declaration` (the func.func
// that was the kernel) stands for. The code lives as long as the context; the caller owns the plan.
bool pipeline_read_binary(MlirOperation declaration, MlirStringRef *out_code, GabbroPlan **out_plan,
                          GabbroError *error);

#endif
