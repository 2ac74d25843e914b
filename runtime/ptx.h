// ptx.h: what the runtime reads of PTX text. The driver checks the rest.
#ifndef GABBRO_RUNTIME_PTX_H
#define GABBRO_RUNTIME_PTX_H

#include "gabbro/plan.h"

enum { PTX_MAX_BYTES = 256 << 20 };

// Whether it starts as PTX must, with .version after any comments. No zero is needed at the end.
bool ptx_is_text(const void *code, size_t size);

// Checks that it is PTX for the plan's target, and that it has each of the plan's kernels, with
// parameters of the number and the sizes that the launch passes.
bool ptx_check_plan(const void *code, size_t size, const GabbroPlan *plan, GabbroError *error);

#endif
