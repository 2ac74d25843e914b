// Tuning strings: listing them, attaching one, and asking whether one suits a fusion.
#include "base/error.h"
#include "base/util.h"
#include "lib/frontend/kernel_options.h"
#include "lib/ir/context.h"
#include "passes/graph/framed.h"
#include "passes/rocmlir/contract.h"

#include <mlir-c/Dialect/Rock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { QUICK_COUNT = 8, FULL_COUNT = 128, POOL_COUNT = 1024 };

typedef struct {
  int count;
  char strings[][CONFIGS_TEXT_SIZE];
} Space;

// The best `limit` configurations that agree with `given`. Failure is a diagnostic.
static bool search(MlirModule module, Config given, int limit, Arena *arena,
                   Candidates *out_found) {
  MlirOperation function = contract_kernel(module);
  if (!function.ptr)
    return ir_fail(mlirModuleGetOperation(module),
                   "the module has no kernel: run the high-level pipeline first");
  GabbroOptions options;
  GabbroError error;
  Kernel kernel = {function, .config = given, .arena = arena};
  KernelGraph graph;
  if (!kernel_read_options(function, &options, &error) ||
      !contract_check_arch(options.arch, &error) ||
      !target_from_options(&options, &kernel.target, &error))
    return ir_fail(function, "%s", error.message);
  return match_kernel(arena, function, &graph) &&
         (kernel_search(&kernel, &graph, limit, out_found, &error) ||
          ir_fail(function, "%s", error.message));
}

// The cost model is least sure across the shapes of tiles, and surest across the details.
typedef enum { UNLIKE_IN_TILE, UNLIKE_IN_LOOP, UNLIKE_AT_ALL, UNLIKE_COUNT } Unlike;

static bool are_unlike(const Config *x, const Config *y, Unlike unlike) {
  bool in_tile = x->tile[0] != y->tile[0] || x->tile[1] != y->tile[1] || x->copy != y->copy ||
                 x->window != y->window || (x->split > 1) != (y->split > 1);
  bool in_loop = x->tile[2] != y->tile[2] || x->atom != y->atom || x->schedule != y->schedule ||
                 config_wave_count(x) != config_wave_count(y) || x->split != y->split;
  return unlike == UNLIKE_AT_ALL ? x != y : in_tile || (unlike == UNLIKE_IN_LOOP && in_loop);
}

// Takes the best, and then the best that differ from all so far, by less and less. Variety is not
// worth a candidate that is modelled as twice as slow.
static void choose(Candidates found, int count, const Candidate **out_chosen) {
  int chosen = 0;
  for (Unlike unlike = 0; unlike < UNLIKE_COUNT; unlike++) {
    int wanted = unlike == UNLIKE_IN_TILE ? max_int(1, count * 3 / 4) : count;
    for (const Candidate *c = found.items; c < found.items + found.count && chosen < wanted; c++) {
      bool is_new = unlike == UNLIKE_AT_ALL || c->cycles <= 2 * found.items[0].cycles;
      for (int i = 0; is_new && i < chosen; i++)
        is_new = are_unlike(&c->config, &out_chosen[i]->config, unlike);
      if (is_new)
        out_chosen[chosen++] = c;
    }
  }
}

MlirRockTuningSpace mlirRockTuningSpaceCreate(MlirModule module, RocmlirTuningParamSetKind kind) {
  Arena arena = {0};
  Candidates found = {0};
  MlirOperation kernel = contract_kernel(module);
  Config given = {.split = kernel.ptr && contract_may_split(kernel) ? 0 : 1};
  bool takes_all = kind == RocmlirTuningParamSetKindExhaustive;
  if (!mlirModuleIsNull(module) &&
      !search(module, given, takes_all ? 0 : POOL_COUNT, &arena, &found))
    found.count = 0;
  int most = kind == RocmlirTuningParamSetKindFull ? FULL_COUNT : QUICK_COUNT;
  int count = takes_all ? found.count : min_int(most, found.count);
  const Candidate *chosen[FULL_COUNT];
  if (!takes_all)
    choose(found, count, chosen);
  Space *space = malloc(sizeof *space + (size_t)count * sizeof *space->strings);
  if (space)
    space->count = count;
  for (int i = 0; space && i < count; i++) {
    const Candidate *candidate = takes_all ? &found.items[i] : chosen[i];
    configs_format(&candidate->config, &candidate->then, space->strings[i]);
  }
  arena_release(&arena);
  return (MlirRockTuningSpace){space};
}

void mlirRockTuningSpaceDestroy(MlirRockTuningSpace space) { free(space.ptr); }

unsigned mlirRockTuningGetNumParams(MlirRockTuningSpace space) {
  return space.ptr ? (unsigned)((const Space *)space.ptr)->count : 0;
}

MlirRockTuningParam mlirRockTuningParamCreate(void) {
  return (MlirRockTuningParam){calloc(1, CONFIGS_TEXT_SIZE)};
}

void mlirRockTuningParamDestroy(MlirRockTuningParam param) { free(param.ptr); }

bool mlirRockTuningParamGet(MlirRockTuningSpace space, unsigned pos, MlirRockTuningParam param) {
  if (!param.ptr || pos >= mlirRockTuningGetNumParams(space))
    return false;
  snprintf(param.ptr, CONFIGS_TEXT_SIZE, "%s", ((const Space *)space.ptr)->strings[pos]);
  return true;
}

size_t mlirRockTuningParamToString(MlirRockTuningParam param, char *buf, size_t bufLen) {
  return (size_t)snprintf(buf, buf ? bufLen : 0, "%s", param.ptr ? (const char *)param.ptr : "");
}

static const char *terminated(MlirModule module, MlirStringRef text) {
  return ir_as_string(mlirStringAttrGet(mlirModuleGetContext(module), text), "");
}

static bool parse(const char *text, Config *out_config) {
  Config configs[2];
  bool has_second;
  GabbroError error;
  if (!configs_parse(text, configs, &has_second, &error) || has_second)
    return false;
  *out_config = configs[0];
  return true;
}

bool mlirRockTuningSetFromStr(MlirModule module, MlirStringRef perfStr) {
  MlirOperation kernel = contract_kernel(module);
  if (!kernel.ptr)
    return false;
  Config config;
  const char *text = terminated(module, perfStr);
  kernel_set_options(kernel, &(GabbroOptions){sizeof(GabbroOptions), .config = text});
  return parse(text, &config);
}

// MIGraphX asks about a copy of the module with other strides, which the rest of the string need
// not suit. Mostly it does, and then there is nothing to search for.
bool mlirIsModuleFusible(MlirModule module, MlirStringRef perfStr) {
  Config config;
  if (mlirModuleIsNull(module) || !parse(terminated(module, perfStr), &config))
    return false;
  Arena arena = {0};
  Candidates found;
  Diagnostics diagnostics;
  diagnostics_attach(&diagnostics, mlirModuleGetContext(module));
  bool ok = search(module, config, 1, &arena, &found) ||
            search(module, (Config){.split = max_int(config.split, 1)}, 1, &arena, &found);
  diagnostics_detach(&diagnostics, ok, NULL);
  arena_release(&arena);
  return ok;
}
