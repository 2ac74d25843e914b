// rocm_run.c: `rocm-run`, which runs a module's host code and takes mlir-runner's flags.
#include "base/util.h"
#include "lib/ir/context.h"
#include "tools/command.h"
#include "tools/host/jit.h"

#include <stdlib.h>

typedef struct {
  const char *input, *device, *entry;
  OptionList libraries;
  bool levels[4];
} Flags;

static const Option options[] = {
    {NULL, OPTION_POSITIONAL, offsetof(Flags, input), "FILE",
     "A module with host code, at any stage. Default: stdin"},
    {"device", OPTION_STRING, offsetof(Flags, device), "emu|hip[:N]|cuda[:N]",
     "Default: the harness's -device, else a GPU that can run the code, else the emulator"},
    {"e", OPTION_STRING, offsetof(Flags, entry), "NAME", "The function to call. Default: main"},
    {"shared-libs", OPTION_COMMA_LIST, offsetof(Flags, libraries), "FILE,...",
     "Libraries that the host code calls. Gabbro's own is built in"},
    {"O0", OPTION_BOOL, offsetof(Flags, levels[0]), NULL, "Do not optimise the host code"},
    {"O1", OPTION_BOOL, offsetof(Flags, levels[1]), NULL, "Optimise it at level 1"},
    {"O2", OPTION_BOOL, offsetof(Flags, levels[2]), NULL, "At level 2, the default"},
    {"O3", OPTION_BOOL, offsetof(Flags, levels[3]), NULL, "At level 3"},
    {"entry-point-result", OPTION_UNSUPPORTED, .value = "TYPE", .accepted = "void",
     .help = "the entry point must return void"},
    {0},
};

static bool run(const void *values, GabbroError *error) {
  const Flags *flags = values;
  JitOptions jit = {.device = flags->device,
                    .entry = flags->entry,
                    .opt_level = 2,
                    .libraries = &flags->libraries};
  for (int level = 0; level < COUNT_OF(flags->levels); level++)
    if (flags->levels[level])
      jit.opt_level = level;
  const char *path = flags->input ? flags->input : "-";
  FileData text;
  if (!file_read_text(path, IR_MAX_TEXT_BYTES, &text, error))
    return false;
  bool ok = jit_run_text(&text, file_display_name(path), &jit, error);
  free(text.data);
  return ok;
}

const Command rocm_run_command = {
    .name = "rocm-run",
    .link_name = "rocm-run",
    .usage = "[flags] [FILE]",
    .summary = "Run a module's host code, in the manner of mlir-runner",
    .options = options,
    .flags_size = sizeof(Flags),
    .run = run,
};
