// jit.h: running a module's host code in this process.
#ifndef GABBRO_TOOLS_HOST_JIT_H
#define GABBRO_TOOLS_HOST_JIT_H

#include "gabbro/compiler.h"
#include "tools/files.h"
#include "tools/options.h"

typedef struct {
  const char *device;           // As for gabbro_device_open(). NULL: the harness's own choice.
  const GabbroOptions *options; // For kernels that are not compiled yet. May be NULL.
  const char *entry;            // NULL: "main".
  int opt_level;                // Of the host code, from 0 to 3.
  const OptionList *libraries;  // Shared libraries to load. May be NULL.
} JitOptions;

// Whether `text` is a module that defines `main`. Text that does not parse is not.
bool jit_text_has_main(const FileData *text);

// Compiles whatever in the module is not compiled yet, and calls its entry point. If the harness
// finds a mismatch or a fault it says so on stderr and ends the process with status 1.
bool jit_run_text(const FileData *text, const char *source_name, const JitOptions *options,
                  GabbroError *error);

#endif
