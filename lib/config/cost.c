// The time is rounds x (prologue + steps x step + epilogue). A step takes as long as its busiest
// resource, or as long as one workgroup's own chain of waits if the others cannot hide that.
#include "lib/config/cost.h"

#include "base/util.h"

#include <math.h>

// What is not the bottleneck still draws power and gets in the way, at this rate.
static const double interference = 0.08;
// The share of a workgroup's stalls that its neighbours fail to hide.
static const double unhidden = 0.25;
static const double barrier_cycles = 24, dispatch_cycles = 300;
// A 32x32 instruction moves more accumulators for its work, and the clock drops to pay for it.
static const double large_atom_clock = 1.05;

typedef struct {
  const GemmShape *shape;
  const Target *target;
  const Config *config;
  const Resources *resources;
  int64_t tiles[2], workgroups, cores;
} Grid;

static Grid grid_of(const GemmShape *shape, const Target *target, const Config *config,
                    const Resources *resources) {
  Grid grid = {shape, target, config, resources};
  for (int axis = AXIS_M; axis <= AXIS_N; axis++)
    grid.tiles[axis] = ceil_div(shape->extents[axis], config->tile[axis]);
  grid.workgroups = shape->batch * grid.tiles[0] * grid.tiles[1];
  grid.cores = max_int(1, target->compute_units / target->family->units_per_core);
  return grid;
}

// The distinct bytes for each k that `count` neighbouring tiles read.
static double footprint(const Grid *grid, int64_t count, int64_t group) {
  int64_t in_batch = min64(count, grid->tiles[0] * grid->tiles[1]);
  int64_t spans[2];
  spans[AXIS_N] = min64(grid->tiles[AXIS_N], ceil_div(in_batch, group));
  spans[AXIS_M] = max64(min64(group, in_batch), ceil_div(in_batch, spans[AXIS_N]));
  double bytes = 0;
  for (int axis = AXIS_M; axis <= AXIS_N; axis++)
    bytes += (double)min64(spans[axis] * grid->config->tile[axis], grid->shape->extents[axis]) *
             grid->shape->operands[axis].bytes;
  return bytes * (double)count / (double)in_batch;
}

static int64_t in_flight(const Grid *grid, int resident) {
  return min64(grid->workgroups, grid->cores * resident);
}

int gemm_best_group(const GemmShape *shape, const Target *target, const Config *config,
                    const Resources *resources) {
  enum { MAX_GROUP = 32 };
  Grid grid = grid_of(shape, target, config, resources);
  int64_t count = ceil_div(in_flight(&grid, resources->resident), target->chiplets);
  int best = 1;
  for (int group = 2; !shape->dynamic_m && group <= min64(MAX_GROUP, grid.tiles[0]); group *= 2)
    if (footprint(&grid, count, group) < footprint(&grid, count, best))
      best = group;
  return best;
}

static double memory_bytes_per_cycle(const Target *target) {
  return 1000.0 * target->chip->memory_gigabytes_per_second / target->chip->megahertz;
}

// Of the vector and matrix units, with `waves` on each SIMD.
static double compute_cycles(const Grid *grid, int waves) {
  const Family *family = grid->target->family;
  const MmaAtom *atom = grid->resources->atom;
  const StepWork *work = &grid->resources->work;
  double matrix = work->matrix_instructions * atom_cycles(atom, grid->target);
  if (atom_extent(atom, AXIS_M) > 16)
    matrix *= large_atom_clock;
  double others =
      (work->vector_instructions + work->loads + work->lds_instructions) * family->vector_cycles;
  if (!family->overlaps_matrix || !atom_is_matrix(atom))
    return waves * (matrix + others);
  double issue = others + work->matrix_instructions * family->vector_cycles;
  return waves * (fmax(matrix, issue) + interference * others);
}

// The cycles of a step in which a workgroup has no matrix instruction to issue.
static double stall_cycles(const Grid *grid, double compute, double lds, double loads) {
  const Config *config = grid->config;
  const Resources *resources = grid->resources;
  double latency = grid->target->family->lds_latency_cycles, barriers = resources->barriers;
  if (config->schedule->skewed) // Each half's memory work has the other half's products to hide in.
    return barriers * barrier_cycles + fmax(0, fmax(lds, loads) + barriers * latency - compute);
  if (config->schedule->interleaved) { // A write takes longer to issue than a product hides.
    double cluster = compute / config_products(config);
    int writers = resources->fills_early ? 1 : config_wave_count(config);
    return barriers * (barrier_cycles + latency) + writers * resources->work.lds_write_cycles +
           config_products(config) * fmax(0, latency - cluster / 4);
  }
  return barriers * (barrier_cycles + latency) + config_products(config) * latency + lds / 2;
}

static double round_cycles(const Grid *grid, int resident) {
  const Family *family = grid->target->family;
  const Config *config = grid->config;
  const StepWork *work = &grid->resources->work;
  int waves = config_wave_count(config), chiplets = grid->target->chiplets;
  int64_t count = in_flight(grid, resident), k = grid->shape->extents[AXIS_K];
  double steps = (double)ceil_div(k, config->tile[AXIS_K]);

  double alone = compute_cycles(grid, (int)ceil_div(waves, family->simds_per_core));
  double compute = compute_cycles(grid, (int)ceil_div(waves * resident, family->simds_per_core));
  double lds = (double)waves * (work->lds_read_cycles + work->lds_write_cycles) / family->lds_ports;
  double loads = (double)waves * work->load_cycles;
  double memory = footprint(grid, ceil_div(count, chiplets), config->group) *
                  (double)min64(chiplets, count) * ((double)k / steps) /
                  memory_bytes_per_cycle(grid->target);
  double busiest = fmax(fmax(compute, memory), resident * fmax(lds, loads));
  double shared = busiest + interference * (compute + memory + resident * (lds + loads) - busiest);
  double stalls = stall_cycles(grid, alone, lds, loads);
  double step = fmax(shared + (resident == 1 ? 1 : unhidden) * stalls, alone + stalls);
  step = fmax(step, family->load_latency_cycles / grid->resources->load_steps);

  double outputs = (double)min64(config->tile[0], grid->shape->extents[0]) *
                   (double)min64(config->tile[1], grid->shape->extents[1]);
  double output_bytes = outputs * grid->shape->output_bytes;
  double epilogue = fmax(resident * output_bytes / family->load_bytes_per_cycle,
                         (double)count * output_bytes / memory_bytes_per_cycle(grid->target));
  // The first step's loads overlap nothing, and the last step's have nothing to fetch.
  double prologue = dispatch_cycles + family->load_latency_cycles + resident * loads;
  return prologue + (steps - 1) * step + fmax(shared, alone + stalls) + epilogue;
}

double gemm_cycles(const GemmShape *shape, const Target *target, const Config *config,
                   const Resources *resources) {
  Grid grid = grid_of(shape, target, config, resources);
  int64_t per_core = ceil_div(grid.workgroups, grid.cores);
  int64_t rounds = per_core / resources->resident;
  int rest = (int)(per_core % resources->resident);
  return (rounds ? (double)rounds * round_cycles(&grid, resources->resident) : 0) +
         (rest ? round_cycles(&grid, rest) : 0);
}
