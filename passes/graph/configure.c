// gabbro-configure: replaces a kernel's configuration, which may be partial or absent, with the
// best complete one that agrees with it.

#include "lib/frontend/kernel_options.h"
#include "lib/ir/query.h"
#include "passes/graph/frames.h"
#include "passes/pass.h"

bool configure_pass(Kernel *kernel) {
  GemmGraph graph;
  if (!match_gemm(kernel->arena, kernel->function, &graph))
    return false;
  Candidates best;
  GabbroError error;
  if (!graph_search(kernel->arena, &graph, &kernel->target, &kernel->config, 1, &best, &error))
    return ir_fail(kernel->function, "%s", error.message);
  kernel->config = best.items[0].config;
  char text[CONFIG_TEXT_SIZE];
  config_format(&best.items[0].config, text);
  kernel_set_options(kernel->function, &(GabbroOptions){sizeof(GabbroOptions), .config = text});
  return true;
}
