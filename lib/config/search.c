#include "lib/config/search.h"

#include "base/error.h"
#include "base/util.h"
#include "lib/config/cost.h"

#include <stdlib.h>
#include <string.h>

// The values that one choice ranges over.
typedef struct {
  int count;
  int values[16];
} Choices;

typedef struct {
  Arena *arena;
  const GemmShape *shape;
  const Target *target;
  const Config *given;
  const MmaAtom *atom;
  Config config; // The one being tried.
  Candidates found;
  int capacity;
  bool best_only;
  int closest_fit; // -1 until something has been refused.
  GabbroError closest;
} Search;

static Choices unless_given(int given, Choices choices) {
  return given ? (Choices){1, {given}} : choices;
}

// Those of `all` up to the first that covers the extent, which is taken to be at least `least`.
static Choices sides(Choices all, int64_t extent, int least) {
  int count = 1;
  while (count < all.count &&
         (all.values[count - 1] < max64(extent, least) || !is_power_of_two(all.values[count - 1])))
    count++;
  all.count = count;
  return all;
}

static void keep(Search *s, Candidate candidate) {
  if (s->best_only && s->found.count == 1) {
    if (candidate.cycles < s->found.items[0].cycles)
      s->found.items[0] = candidate;
    return;
  }
  if (s->found.count == s->capacity) {
    s->capacity = 4 * s->capacity + 4;
    Candidate *items = ARENA_NEW(s->arena, Candidate, s->capacity);
    for (int i = 0; i < s->found.count; i++)
      items[i] = s->found.items[i];
    s->found.items = items;
  }
  s->found.items[s->found.count++] = candidate;
}

static Fit check_grid(const Search *s, GabbroError *error) {
  const Config *config = &s->config;
  int64_t workgroups = s->shape->batch * ceil_div(s->shape->extents[0], config->tile[0]) *
                       ceil_div(s->shape->extents[1], config->tile[1]);
  int64_t limit = UINT32_MAX / (config_wave_count(config) * s->target->family->wave_size);
  if (workgroups > limit)
    error_set(error, "the grid would have %lld workgroups, over the limit of %lld",
              (long long)workgroups, (long long)limit);
  else if (s->shape->dynamic_m && s->given->group > 1)
    error_set(error, "the group must be 1 when M is a run-time size");
  else
    return FIT_ALL;
  return FIT_SCHEDULE;
}

static Fit fit_of(const Search *s, Resources *resources, GabbroError *error) {
  Fit fit = gemm_resources(s->shape, s->target, s->atom, &s->config, resources, error);
  return fit == FIT_ALL ? check_grid(s, error) : fit;
}

static Fit try_config(Search *s) {
  Resources resources;
  Fit fit = fit_of(s, &resources, NULL);
  if (fit == FIT_ALL) {
    s->config.group = s->given->group
                          ? s->given->group
                          : gemm_best_group(s->shape, s->target, &s->config, &resources);
    keep(s, (Candidate){s->config, gemm_cycles(s->shape, s->target, &s->config, &resources)});
  } else if (s->found.count == 0 && (int)fit > s->closest_fit) {
    s->closest_fit = (int)fit_of(s, &resources, &s->closest);
  }
  return fit;
}

static void try_buffers(Search *s) {
  const Config *given = s->given;
  bool direct = target_has(s->target, FEATURE_DIRECT_TO_LDS);
  Choices copies =
      unless_given((int)given->copy, (Choices){1 + direct, {COPY_REGISTERS, COPY_DIRECT}});
  for (int i = 0; i < copies.count; i++) {
    s->config.copy = (CopyKind)copies.values[i];
    // Registers hold a step themselves, so a third buffer would gain nothing.
    Choices buffers =
        unless_given(given->buffers, s->config.copy == COPY_DIRECT ? (Choices){3, {2, 3, 4}}
                                                                   : (Choices){2, {1, 2}});
    for (int j = 0; j < buffers.count; j++) {
      s->config.buffers = buffers.values[j];
      if (try_config(s) < FIT_COPIES)
        break;
    }
  }
}

static void try_slices(Search *s) {
  // A slice gives each lane one or two of the widest reads along k, where a step is that long.
  int lane_bytes = s->config.tile[AXIS_K] / atom_extent(s->atom, AXIS_K) *
                   atom_registers(&s->atom->layout->a) * gabbro_type_bits(s->atom->input) / 8;
  int most = max_int(1, lane_bytes / VECTOR_BYTES);
  Choices slices = unless_given(s->given->slices, (Choices){1 + (most > 1), {most, most / 2}});
  for (int i = 0; i < SCHEDULE_COUNT; i++) {
    s->config.schedule = &schedules[i];
    // Parts let one half of LDS be refilled while the other is read, which takes a staggered
    // schedule.
    bool parted = s->config.parts[0] * s->config.parts[1] > 1 && !s->given->parts[0];
    if ((s->given->schedule && s->given->schedule != &schedules[i]) ||
        (parted && !schedules[i].read_lead && !schedules[i].skewed))
      continue;
    for (int j = 0; j < slices.count; j++) {
      s->config.slices = slices.values[j];
      try_buffers(s);
    }
  }
}

static void try_waves(Search *s) {
  enum { SUMS_WORTH_PARTS = 64 }; // In a lane. Below that, registers are not short.
  const Config *given = s->given;
  Config *config = &s->config;
  Choices along[2];
  for (int axis = AXIS_M; axis <= AXIS_N; axis++)
    along[axis] = unless_given(given->waves[axis], (Choices){4, {1, 2, 4, 8}});
  for (int i = 0; i < along[0].count * along[1].count; i++) {
    config->waves[0] = along[0].values[i / along[1].count];
    config->waves[1] = along[1].values[i % along[1].count];
    int sums = config->tile[0] * config->tile[1] / config_wave_count(config) /
               s->target->family->wave_size;
    for (int split = -1; split < (sums >= SUMS_WORTH_PARTS && !given->parts[0] ? 2 : 0); split++) {
      for (int axis = AXIS_M; axis <= AXIS_N; axis++)
        config->parts[axis] = given->parts[axis] ? given->parts[axis] : 1 + (split == axis);
      config->slices = given->slices ? given->slices : 1;
      config->schedule = given->schedule ? given->schedule : &schedules[0];
      config->buffers = 1;
      config->copy = COPY_REGISTERS;
      // Most tiles fail before the schedule matters.
      Resources resources;
      if (fit_of(s, &resources, NULL) >= FIT_COPIES || s->found.count == 0)
        try_slices(s);
    }
  }
}

static void try_tiles(Search *s) {
  const Choices rows = {8, {16, 32, 64, 96, 128, 160, 192, 256}};
  int bytes = gabbro_type_bits(s->atom->input) / 8;
  Choices depths = {5, {32 / bytes, 64 / bytes, 128 / bytes, 256 / bytes, 512 / bytes}};
  Choices along[3];
  for (int axis = AXIS_M; axis <= AXIS_K; axis++) {
    // Something that was given may need a larger tile than the problem does.
    bool free =
        !s->given->waves[0] && !s->given->schedule && !s->given->parts[0] && !s->given->slices;
    int64_t extent = free ? s->shape->extents[axis] : INT32_MAX;
    along[axis] = unless_given(s->given->tile[axis], sides(axis == AXIS_K ? depths : rows, extent,
                                                           axis == AXIS_K ? 64 / bytes : 32));
  }
  for (int m = 0; m < along[AXIS_M].count; m++) {
    for (int n = 0; n < along[AXIS_N].count; n++) {
      for (int k = 0; k < along[AXIS_K].count; k++) {
        s->config.tile[AXIS_M] = along[AXIS_M].values[m];
        s->config.tile[AXIS_N] = along[AXIS_N].values[n];
        s->config.tile[AXIS_K] = along[AXIS_K].values[k];
        try_waves(s);
      }
    }
  }
}

// Ties keep the order in which they were found, which the candidates' addresses give.
static int by_cycles(const void *left, const void *right) {
  const Candidate *x = *(const Candidate *const *)left, *y = *(const Candidate *const *)right;
  return x->cycles != y->cycles ? (x->cycles > y->cycles) - (x->cycles < y->cycles)
                                : (x > y) - (x < y);
}

static Candidates best_of(Arena *arena, Candidates all, int limit) {
  const Candidate **order = ARENA_NEW(arena, const Candidate *, all.count);
  for (int i = 0; i < all.count; i++)
    order[i] = &all.items[i];
  qsort(order, (size_t)all.count, sizeof *order, by_cycles);
  int count = limit > 0 ? min_int(limit, all.count) : all.count;
  Candidates best = {ARENA_NEW(arena, Candidate, count), count};
  for (int i = 0; i < count; i++)
    best.items[i] = *order[i];
  return best;
}

bool gemm_search(Arena *arena, const GemmShape *shape, const Target *target, const Config *given,
                 int limit, Candidates *out_candidates, GabbroError *error) {
  const MmaAtom *atoms[MAX_MMA_ATOMS];
  int atom_count = 1;
  if (!given->atom)
    atom_count = mma_atoms(target, shape->type, atoms);
  else if (!(atoms[0] = mma_atom_named(target, shape->type, given->atom)))
    return fail(error, "%s has no %s for %s, or it is switched off", target->chip->name,
                given->atom, gabbro_type_name(shape->type));

  Search s = {arena, shape, target, given, .best_only = limit == 1, .closest_fit = -1};
  for (int i = 0; i < atom_count; i++) {
    s.atom = atoms[i];
    s.config.atom = atoms[i]->name;
    try_tiles(&s);
  }
  if (s.found.count == 0)
    return fail(error, "%s", s.closest.message);
  *out_candidates = best_of(arena, s.found, limit);
  return true;
}
