// verify.h: running a kernel and deciding whether its outputs are right.
#ifndef GABBRO_TOOLS_RUN_VERIFY_H
#define GABBRO_TOOLS_RUN_VERIFY_H

#include "gabbro/compiler.h"
#include "lib/reference/reference.h"
#include "tools/run/buffers.h"
#include "tools/run/sample.h"

typedef struct {
  const Reference *reference;
  // Is called a second time if a right element looks like one that was never written.
  Launcher launcher;
  // If not NULL, only these tiles are checked, and on the emulator nothing else may be written.
  const Sample *sample;
  // Otherwise every element must be written, and about this many are checked for value.
  // 0: all of them, unless that would take far longer than running the kernel did.
  int64_t value_limit;
  int threads; // 0: one for each core.
} Verification;

typedef struct {
  bool passed;
  char line[1024]; // Starts with PASS or FAIL, and has no newline.
} Verdict;

bool verify_create_reference(const GabbroProblem *problem, const GabbroOptions *options,
                             Reference **out_reference, GabbroError *error);

// Fills the inputs with the test data on which `reference` has the tightest bounds.
bool verify_generate_data(const Reference *reference, const Buffers *buffers, uint64_t seed,
                          int threads, GabbroError *error);

// Whether the plan's arguments begin with the reference's, in the same types and sizes.
bool verify_arguments(const Reference *reference, const GabbroPlan *plan,
                      const GabbroValue *scalars, GabbroError *error);

// Takes buffers with their inputs in place and their outputs still filled, and leaves the results
// in them. A wrong result is a verdict, not an error.
bool verify(const Buffers *buffers, const Verification *verification, Verdict *out_verdict,
            GabbroError *error);

#endif
