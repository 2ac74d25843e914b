#include "tools/run/stats.h"

#include "base/util.h"

#include <inttypes.h>

static void print_counts(const char *scope, const EmuCounts *counts, FILE *stream) {
  const struct {
    const char *name;
    uint64_t value;
  } rows[] = {
      {"instructions", counts->instructions},
      {"matrix_instructions", counts->matrix_instructions},
      {"overhead_instructions", counts->overhead_instructions},
      {"lds_instructions", counts->lds_instructions},
      {"lds_cycles", counts->lds_cycles},
      {"lds_conflict_cycles", counts->lds_conflict_cycles},
      {"min_load_distance", counts->min_load_distance},
  };
  for (int i = 0; i < COUNT_OF(rows); i++) {
    if (rows[i].value == UINT64_MAX)
      fprintf(stream, "%s.%s: none\n", scope, rows[i].name);
    else
      fprintf(stream, "%s.%s: %" PRIu64 "\n", scope, rows[i].name, rows[i].value);
  }
}

void stats_print(const GabbroPlan *plan, const EmuStats *stats, FILE *stream) {
  fputs("figures: counted by the emulator, over the waves that ran\n", stream);
  fprintf(stream, "config: %s\n", gabbro_plan_config(plan));
  for (int i = 0; i < gabbro_plan_launch_count(plan); i++) {
    fprintf(stream, "launch: %s\n", gabbro_plan_launch(plan, i)->kernel);
    print_counts("kernel", &stats[i].kernel, stream);
    print_counts("main_loop", &stats[i].main_loop, stream);
  }
}
