// stats.h: what the emulator counted, as `name: value` lines.
#ifndef GABBRO_TOOLS_RUN_STATS_H
#define GABBRO_TOOLS_RUN_STATS_H

#include "gabbro/plan.h"
#include "runtime/emu/emu.h"

#include <stdio.h>

// `stats` has an entry for each launch of the plan.
void stats_print(const GabbroPlan *plan, const EmuStats *stats, FILE *stream);

#endif
