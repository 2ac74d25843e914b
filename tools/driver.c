// driver.c: `gabbro driver`, which runs the kernel and host pipelines on a module.
#include "base/error.h"
#include "base/util.h"
#include "lib/ir/context.h"
#include "tools/command.h"
#include "tools/host/lower.h"
#include "tools/module_io.h"

#include <string.h>

typedef struct {
  const char *input, *output, *arch;
  bool both, verify_passes;
  OptionList kernel_pipelines, host_pipelines, debug_topics;
  int64_t opt_level, code_object_version;
  PassFlags pass_flags;
} Flags;

static const Option options[] = {
    {NULL, OPTION_POSITIONAL, offsetof(Flags, input), "FILE", "The module. Default: stdin"},
    {"o", OPTION_STRING, offsetof(Flags, output), "FILE", "Where it goes. Default: stdout"},
    {"c", OPTION_BOOL, offsetof(Flags, both), NULL,
     "The same as --kernel-pipeline=full --host-pipeline=runner"},
    {"kernel-pipeline", OPTION_COMMA_LIST, offsetof(Flags, kernel_pipelines), "STAGE,...",
     "How far to take the kernels: migraphx or highlevel (from that dialect or TOSA to the graph "
     "level), applicability (only choose or check the configuration), gpu "
     "(upstream dialects), rocdl (the LLVM dialect), or binary or full (a code object)"},
    {"host-pipeline", OPTION_COMMA_LIST, offsetof(Flags, host_pipelines), "STAGE,...",
     "runner lowers the host code to the LLVM dialect, for rocm-run or mlir-runner; migraphx and "
     "highlevel are as above"},
    {"arch", OPTION_STRING, offsetof(Flags, arch), "CHIP", "Overrides the kernels' own"},
    {"code-object-version", OPTION_INT, offsetof(Flags, code_object_version), "N",
     "4, 5 or 6. Overrides the kernels' own", 4, 6},
    {"gO", OPTION_INT, offsetof(Flags, opt_level), "N",
     "LLVM's optimisation level for the kernels, from 0 to 3 (the default)", 0, 3},
    {"verify-passes", OPTION_BOOL, offsetof(Flags, verify_passes), NULL,
     "Verify the IR after each pass"},
    {"debug-only", OPTION_COMMA_LIST, offsetof(Flags, debug_topics), "TOPIC,...",
     "serialize-to-blob or serialize-to-isa prints each kernel's assembly on stderr, and "
     "serialize-to-llvm its LLVM IR"},
    {"targets", OPTION_UNSUPPORTED, .value = "CHIPS",
     .help = "a module is compiled for one chip, which --arch names"},
    {"host-async-coroutines", OPTION_UNSUPPORTED, .accepted = "false",
     .help = "host code is synchronous"},
    {"bare-ptr-memref-kernels", OPTION_UNSUPPORTED, .accepted = "true",
     .help = "kernels always take bare pointers"},
    {NULL, OPTION_GROUP, offsetof(Flags, pass_flags), .help = "Debugging", .group = pass_options},
    {0},
};

enum { NO_STAGE = -1 };

static const struct {
  const char *name;
  Stage stage;
} kernel_pipelines[] = {
    {"migraphx", STAGE_IMPORT}, {"highlevel", STAGE_IMPORT}, {"applicability", STAGE_CONFIGURE},
    {"gpu", STAGE_GPU},         {"rocdl", STAGE_ROCDL},      {"binary", STAGE_BINARY},
    {"full", STAGE_BINARY},
};

static int find_stage(const char *name) {
  for (int i = 0; i < COUNT_OF(kernel_pipelines); i++)
    if (strcmp(name, kernel_pipelines[i].name) == 0)
      return (int)kernel_pipelines[i].stage;
  return NO_STAGE;
}

static bool choose_stage(const Flags *flags, int *out_last, GabbroError *error) {
  int last = flags->both ? STAGE_BINARY : NO_STAGE;
  for (int i = 0; i < flags->kernel_pipelines.count; i++) {
    const char *name = flags->kernel_pipelines.items[i];
    int stage = find_stage(name);
    if (stage == NO_STAGE)
      return fail(error,
                  "--kernel-pipeline: '%s' is not supported; the pipelines are migraphx, "
                  "highlevel, applicability, gpu, "
                  "rocdl, binary and full",
                  name);
    if (stage == STAGE_CONFIGURE && (flags->both || flags->kernel_pipelines.count > 1))
      return fail(error, "--kernel-pipeline: applicability must stand alone");
    last = max_int(last, stage);
  }
  *out_last = last;
  return true;
}

static bool lowers_host(const char *name) {
  return strcmp(name, "runner") == 0 || strcmp(name, "full") == 0;
}

// The CPU reference runs the graph, so what a host function is imported to is the same.
static bool check_host_pipelines(const OptionList *names, int *last, GabbroError *error) {
  for (int i = 0; i < names->count; i++) {
    if (find_stage(names->items[i]) == STAGE_IMPORT)
      *last = max_int(*last, STAGE_IMPORT);
    else if (!lowers_host(names->items[i]))
      return fail(error,
                  "--host-pipeline: '%s' is not supported; the pipelines are migraphx, highlevel "
                  "and runner",
                  names->items[i]);
  }
  return true;
}

static void print_to_stderr(const char *text, size_t size, void *user) {
  (void)user;
  fwrite(text, 1, size, stderr);
}

static bool choose_debug_output(const OptionList *topics, int last, PipelineOptions *pipeline,
                                GabbroError *error) {
  for (int i = 0; i < topics->count; i++) {
    const char *topic = topics->items[i];
    if (strcmp(topic, "serialize-to-blob") == 0 || strcmp(topic, "serialize-to-isa") == 0)
      pipeline->on_assembly = print_to_stderr;
    else if (strcmp(topic, "serialize-to-llvm") == 0)
      pipeline->on_llvm = print_to_stderr;
    else
      return fail(error,
                  "--debug-only: '%s' is not one of serialize-to-blob, serialize-to-isa and "
                  "serialize-to-llvm",
                  topic);
    if (last != STAGE_BINARY)
      return fail(error, "--debug-only=%s needs -c or --kernel-pipeline=full", topic);
  }
  return true;
}

static void prepare(MlirPassManager manager, void *pass_flags) {
  pass_flags_apply(pass_flags, manager);
}

static bool transform(MlirModule module, const Flags *flags, int last,
                      const PipelineOptions *pipeline, GabbroError *error) {
  GabbroOptions overrides = {sizeof overrides, .arch = flags->arch,
                             .code_object_version = (int)flags->code_object_version};
  // Only a graph-level kernel has options to override.
  if ((overrides.arch || overrides.code_object_version) && last != NO_STAGE &&
      !module_import(module, error))
    return false;
  if (!module_override_options(module, &overrides, error))
    return false;
  if (last != NO_STAGE && !pipeline_run(module, (Stage)last, pipeline, error))
    return false;
  bool for_runner = flags->both;
  for (int i = 0; i < flags->host_pipelines.count; i++)
    for_runner |= lowers_host(flags->host_pipelines.items[i]);
  if (for_runner && !host_lower(module, pipeline, error))
    return false;
  return module_write(module, &flags->pass_flags.print, flags->output, error);
}

static bool run(const void *values, GabbroError *error) {
  const Flags *flags = values;
  PipelineOptions pipeline = {.opt_level = (int)flags->opt_level,
                              .verify_passes = flags->verify_passes,
                              .prepare = prepare,
                              .user = (void *)&flags->pass_flags};
  int last = NO_STAGE;
  if (!choose_stage(flags, &last, error) ||
      !check_host_pipelines(&flags->host_pipelines, &last, error) ||
      !choose_debug_output(&flags->debug_topics, last, &pipeline, error))
    return false;
  MlirContext context = ir_context_create();
  MlirModule module;
  bool ok = module_read(context, flags->input ? flags->input : "-", &module, error);
  if (ok) {
    ok = transform(module, flags, last, &pipeline, error);
    mlirModuleDestroy(module);
  }
  mlirContextDestroy(context);
  return ok;
}

const Command driver_command = {
    .name = "driver",
    .link_name = "rocmlir-driver",
    .usage = "[-c] [flags] [FILE]",
    .summary = "Run the kernel and host pipelines on a module",
    .options = options,
    .flags_size = sizeof(Flags),
    .defaults = &(Flags){.output = "-", .opt_level = 3},
    .run = run,
};
