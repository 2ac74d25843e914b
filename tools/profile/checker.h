// checker.h: verifying many kernels of one problem, on one set of test data.
//
// A kernel whose outputs equal, bit for bit, those of one that passed has passed too. Few kernels
// then need the reference, because the test data leaves most elements one right value.
#ifndef GABBRO_TOOLS_PROFILE_CHECKER_H
#define GABBRO_TOOLS_PROFILE_CHECKER_H

#include "tools/run/verify.h"

enum { CHECKER_MAX_KNOWN = 4 };

typedef struct {
  void *outputs[GABBRO_MAX_ARGUMENTS]; // NULL for the other arguments.
  Verdict verdict;
} KnownResult;

typedef struct {
  const Reference *reference;
  Buffers buffers;
  KnownResult known[CHECKER_MAX_KNOWN]; // The latest that passed,
  int passed;                           // of this many.
} Checker;

// `plan` is that of any kernel of the problem. It and the plans that are checked must outlive the
// checker. Call checker_release() afterwards, whatever the result.
bool checker_create(GabbroDevice *gpu, const Reference *reference, const GabbroPlan *plan,
                    const GabbroValue *scalars, uint64_t seed, Checker *checker,
                    GabbroError *error);
void checker_release(Checker *checker);

bool checker_check(Checker *checker, GabbroModule *module, const GabbroPlan *plan,
                   Verdict *out_verdict, GabbroError *error);

#endif
