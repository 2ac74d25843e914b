// program.h: the program that takes any graph of fixed sizes. Thread i computes element i of each
// output by itself, and shares nothing with the others.
#ifndef GABBRO_PASSES_SERIAL_PROGRAM_H
#define GABBRO_PASSES_SERIAL_PROGRAM_H

#include "lib/config/search.h"
#include "lib/view/view.h"
#include "passes/pass.h"

enum { SERIAL_THREADS = 256 }; // Of a workgroup.

// The one candidate, if the kernel's graph is within the limits.
bool serial_search(const Kernel *kernel, Candidates *out_candidates, GabbroError *error);
void emit_serial(Builder *b, const Kernel *kernel);

int64_t serial_thread_count(MlirOperation function);
// An output as [1, threads, 1].
View serial_output(MlirOperation write);

#endif
