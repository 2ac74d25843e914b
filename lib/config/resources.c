#include "lib/config/resources.h"

#include "base/error.h"
#include "base/util.h"

enum { MAX_THREADS = 1024, MAX_BUFFERS = 4, MAX_STEP_INSTRUCTIONS = 1024 };

typedef struct {
  const GemmShape *shape;
  const Target *target;
  const Family *family;
  const MmaAtom *atom;
  const Config *config;
  int waves, lds_element_bytes;
  int atom_extents[3];
} Trial;

// One operand, over all its parts.
typedef struct {
  OperandPath path;
  CopyBlock block;
  int load_length; // Less than the block's where an edge cuts through vectors.
  bool masked;
  int elements; // That a lane copies in a step.
} Copy;

bool gemm_shifts_edge(const GemmShape *shape, const Config *config, int axis) {
  return !(axis == AXIS_M && shape->dynamic_m) && shape->extents[axis] > config->tile[axis];
}

static bool check_shape(const Trial *t, GabbroError *error) {
  const Config *config = t->config;
  int threads = t->waves * t->family->wave_size, k = config->tile[AXIS_K];
  if (!is_power_of_two(t->waves) || threads > MAX_THREADS)
    return fail(error, "the waves must be a power of two, and at most %d",
                MAX_THREADS / t->family->wave_size);
  if (config->parts[0] * config->parts[1] > 2 || config->buffers > MAX_BUFFERS)
    return fail(error, "there can be at most 2 parts and %d buffers", MAX_BUFFERS);
  for (int axis = AXIS_M; axis <= AXIS_N; axis++) {
    // Either operand may become the atom's A.
    int unit = max_int(t->atom_extents[AXIS_M], t->atom_extents[AXIS_N]) * config->waves[axis] *
               config->parts[axis];
    if (config->tile[axis] % unit != 0)
      return fail(error,
                  "the tile's %c is %d, which is not a multiple of %d (atom x waves x parts)",
                  "MN"[axis], config->tile[axis], unit);
  }
  int unit = t->atom_extents[AXIS_K] * config->slices;
  if (!is_power_of_two(k) || k % unit != 0)
    return fail(error, "the tile's K is %d, which is not a power of two and a multiple of %d", k,
                unit);
  return true;
}

static bool plan_copy(const Trial *t, int axis, Copy *out_copy, GabbroError *error) {
  const Config *config = t->config;
  const OperandShape *operand = &t->shape->operands[axis];
  int part[2] = {config->tile[axis] / config->parts[axis], config->tile[AXIS_K]};
  int threads = t->waves * t->family->wave_size;
  Copy copy = {operand_path(t->target, t->atom, operand->contiguous)};
  copy.block = copy_block(part, threads, operand->bytes, copy.path);
  if (copy.block.length == 0)
    return fail(error, "a %dx%d tile of %c is too small to share among %d threads", part[0],
                part[1], "AB"[axis], threads);
  copy.elements = config->tile[axis] * config->tile[AXIS_K] / threads;

  bool dynamic = axis == AXIS_M && t->shape->dynamic_m;
  int64_t rows = t->shape->extents[axis], k = t->shape->extents[AXIS_K];
  copy.masked = dynamic || rows < config->tile[axis];
  int64_t run = operand->strided ? 1 : operand->contiguous == DIM_K ? k : dynamic ? 1 : rows;
  // The ragged step along k comes before the loop, and a shifted tile has no edge.
  bool ragged =
      operand->strided || (operand->contiguous == DIM_K ? k < config->tile[AXIS_K] : copy.masked);
  copy.load_length = ragged ? (int)gcd64(run, copy.block.length) : copy.block.length;
  *out_copy = copy;

  if (config->copy != COPY_DIRECT)
    return true;
  if (!target_has(t->target, FEATURE_DIRECT_TO_LDS))
    return fail(error, "direct loads to LDS are off, or %s has none", t->target->chip->name);
  if (operand->mapped || t->atom->input != t->shape->type || copy.path == PATH_IN_REGISTERS)
    return fail(error, "%c cannot be loaded directly: it is converted or transposed on the way",
                "AB"[axis]);
  if (operand->line_stride * operand->bytes > INT32_MAX / (part[1 - operand->contiguous] + 1))
    return fail(error, "%c cannot be loaded directly: a tile of it spans 2 GiB", "AB"[axis]);
  return gcd64(run, copy.block.length) * operand->bytes == VECTOR_BYTES ||
         fail(error, "%c cannot be loaded directly: it does not divide into vectors of %d bytes",
              "AB"[axis], VECTOR_BYTES);
}

static bool check_schedule(const Trial *t, Resources *r, GabbroError *error) {
  const Config *config = t->config;
  const Schedule *schedule = config->schedule;
  int products = config_products(config);
  if (schedule->skewed && (!t->family->overlaps_matrix || !atom_is_matrix(t->atom) ||
                           t->waves != 2 * t->family->simds_per_core))
    return fail(error, "%s needs a matrix unit that works in the background, and %d waves",
                schedule->name, 2 * t->family->simds_per_core);
  if (schedule->interleaved && (config->slices < 2 || !atom_is_matrix(t->atom)))
    return fail(error, "%s needs a matrix unit, and two or more slices", schedule->name);
  bool direct = config->copy == COPY_DIRECT;
  int slack =
      schedule_slack(schedule, (BufferUse){0, config->slices - 1}, products, config->buffers);
  if (slack < direct)
    return fail(error, "%s needs more buffers or parts to refill LDS in time", schedule->name);
  r->fills_early = slack > 0;
  r->load_steps = direct ? (double)slack / products : 1;
  r->barriers = schedule->skewed                                    ? 2 * products
                : config->buffers == 1 || products > config->slices ? 2
                                                                    : 1;
  return true;
}

static int words(int elements, int bytes) { return (int)ceil_div((int64_t)elements * bytes, 4); }

static int lds_phases(const Trial *t, bool write, int bytes) {
  int banks = lds_phase(t->family, write, bytes)->banks;
  return max_int(1, t->family->wave_size * max_int(bytes, 4) / (4 * banks));
}

// Adds the reads of an operand to the work, and returns the registers of one part and slice of it.
static int count_reads(const Trial *t, int axis, const Copy *copy, StepWork *work) {
  const Config *config = t->config;
  int bytes = t->lds_element_bytes, extent = max_int(t->atom_extents[0], t->atom_extents[1]);
  int tiles = config->tile[axis] / config->parts[axis] / config->waves[axis] / extent;
  if (!atom_is_matrix(t->atom) && axis == AXIS_M) // The grid of lanes need not be square.
    tiles = tiles * extent / t->atom_extents[AXIS_N];
  int along_k = config->tile[AXIS_K] / config->slices / t->atom_extents[AXIS_K] *
                atom_registers(&t->atom->layout->a);
  int length = copy->path == PATH_BY_ROWS            ? tiles & -tiles
               : copy->path == PATH_TRANSPOSING_READ ? 8 / bytes
                                                     : along_k;
  length = min_int(length, VECTOR_BYTES / bytes);
  int reads = tiles * along_k / length * config->parts[axis] * config->slices;
  work->lds_reads += reads;
  work->lds_read_cycles += reads * lds_phases(t, false, length * bytes);
  return words(tiles * along_k, bytes);
}

// Likewise for copying it to LDS. Returns the registers that the data and its addresses hold.
static int count_copies(const Trial *t, int axis, const Copy *copy, StepWork *work) {
  const OperandShape *operand = &t->shape->operands[axis];
  const Family *family = t->family;
  int loads = copy->elements / copy->load_length, load_bytes = copy->load_length * operand->bytes;
  int line_bytes = operand->bytes * (operand->contiguous == DIM_K
                                         ? t->config->tile[AXIS_K]
                                         : t->config->tile[axis] / t->config->parts[axis]);
  // Anything over a word costs what the widest load does, and so does a scattered one. Part of a
  // cache line costs more than its share.
  int lane_bytes = load_bytes > 4 || copy->load_length < copy->block.length ? VECTOR_BYTES : 4;
  int waste = line_bytes >= CACHE_LINE_BYTES ? 2 : 1 + CACHE_LINE_BYTES / line_bytes;
  work->loads += loads;
  work->load_cycles +=
      loads * family->wave_size * lane_bytes / family->load_bytes_per_cycle * waste / 2;
  int addresses = copy->masked ? loads : 1;
  if (t->config->copy == COPY_DIRECT) {
    work->lds_write_cycles += loads * lds_phases(t, false, VECTOR_BYTES);
    return addresses + 1;
  }

  int bytes = t->lds_element_bytes, staged = words(copy->elements, bytes);
  bool transposed = copy->path == PATH_IN_REGISTERS;
  int length = min_int(transposed ? copy->block.lines : copy->block.length, VECTOR_BYTES / bytes);
  int writes = copy->elements / length;
  work->lds_writes += writes;
  // A write sends its address and each word of its data in turn.
  work->lds_write_cycles += writes * (1 + words(length, bytes)) * family->wave_size / 32;
  int temporaries = 0;
  if (bytes != operand->bytes || operand->mapped) {
    work->vector_instructions += copy->elements;
    temporaries = staged / 2;
  } else if (transposed || load_bytes < 4) {
    work->vector_instructions += staged * (4 / bytes + 1) / 2;
    temporaries = min_int(staged, 8);
  }
  return loads * words(copy->load_length, operand->bytes) + addresses + temporaries;
}

// The registers for an operand's addresses in LDS. Reads need one for each vector of a swizzled
// line that a lane takes, and again for each 64 KiB that an immediate cannot cross.
static int lds_addresses(const Trial *t, const Copy *copy, int lds_bytes) {
  enum { IMMEDIATE_BYTES = 1 << 16, TRANSPOSING_ADDRESSES = 8 };
  int bytes = t->lds_element_bytes;
  int line = min_int(t->config->tile[AXIS_K] * bytes, t->family->lds_reads[0].banks * 4);
  int reads = line * atom_registers(&t->atom->layout->a) / t->atom_extents[AXIS_K] / VECTOR_BYTES;
  if (path_lds_contiguous(copy->path) == DIM_ROWS)
    reads = copy->path == PATH_BY_ROWS ? 2 : TRANSPOSING_ADDRESSES;
  int writes = t->config->copy == COPY_DIRECT ? 0 : copy->path == PATH_IN_REGISTERS ? 4 : 1;
  return (max_int(reads, 1) + writes) * (lds_bytes > IMMEDIATE_BYTES ? 2 : 1);
}

static bool check_registers(const Trial *t, const Copy *copies, Resources *r, GabbroError *error) {
  // The thread's number, and room for the allocator to align its vectors.
  enum { FIXED_REGISTERS = 12, EPILOGUE_OPERAND_REGISTERS = 16 };
  const Config *config = t->config;
  const Family *family = t->family;
  int sums = config->tile[0] * config->tile[1] / t->waves / family->wave_size;
  int products =
      sums / atom_registers(&t->atom->layout->c) * config->tile[AXIS_K] / t->atom_extents[AXIS_K];
  if (products > MAX_STEP_INSTRUCTIONS)
    return fail(error, "a step would take %d multiplying instructions, over the limit of %d",
                products, MAX_STEP_INSTRUCTIONS);
  r->work = (StepWork){.matrix_instructions = products};
  int others = FIXED_REGISTERS + t->shape->extra_operands * EPILOGUE_OPERAND_REGISTERS;
  for (int axis = AXIS_M; axis <= AXIS_N; axis++) {
    int slice = count_reads(t, axis, &copies[axis], &r->work);
    // An operand that both parts use stays until the second is done.
    int held = config->parts[1 - axis] > 1 ? config->slices : 1;
    others += slice * (held + config->schedule->read_lead);
    others += count_copies(t, axis, &copies[axis], &r->work);
    others += lds_addresses(t, &copies[axis], r->lds_bytes);
  }

  int waves_per_simd = (int)ceil_div(t->waves, family->simds_per_core);
  int share = family->registers_per_simd / waves_per_simd;
  share -= share % family->register_granule;
  int limit = min_int(share, family->wave_registers);
  r->registers = sums + others;
  // An instruction need not leave its sums where it found them, so LLVM wants room for two more.
  int spare = 2 * atom_registers(&t->atom->layout->c);
  bool apart = atom_is_matrix(t->atom) && r->registers + spare <= share &&
               sums + spare <= family->accumulator_registers && others <= family->wave_registers;
  if (r->registers > limit && !apart)
    return fail(error, "a lane would need about %d registers (%d of them sums), but has %d",
                r->registers, sums, limit);
  int fitting = family->registers_per_simd / (int)round_up(r->registers, family->register_granule);
  fitting = min_int(fitting, family->max_waves_per_simd) * family->simds_per_core / t->waves;
  r->resident = max_int(1, min_int(fitting, family->lds_bytes_per_core / r->lds_bytes));
  return true;
}

static int store_bytes(const Trial *t) {
  const Config *config = t->config;
  int axis = t->shape->store_axis, side = config->tile[axis] / config->parts[axis];
  int in_lane =
      side / config->waves[axis] / t->atom_extents[AXIS_M] * atom_registers(&t->atom->layout->c);
  bool masked = t->shape->extents[axis] < config->tile[axis];
  int64_t length = gcd64(in_lane & -in_lane, masked ? t->shape->extents[axis] : 0);
  return (int)min64(length * t->shape->store_element_bytes, VECTOR_BYTES);
}

Fit gemm_resources(const GemmShape *shape, const Target *target, const MmaAtom *atom,
                   const Config *config, Resources *out_resources, GabbroError *error) {
  Trial t = {shape,
             target,
             target->family,
             atom,
             config,
             config_wave_count(config),
             gabbro_type_bits(atom->input) / 8};
  for (int axis = AXIS_M; axis <= AXIS_K; axis++)
    t.atom_extents[axis] = atom_extent(atom, axis);
  if (!check_shape(&t, error))
    return FIT_NOTHING;

  int64_t lds_bytes = (int64_t)(config->tile[0] + config->tile[1]) * config->tile[AXIS_K] *
                      t.lds_element_bytes * config->buffers;
  if (lds_bytes > t.family->lds_bytes_per_workgroup) {
    error_set(error, "the tile needs %lld bytes of LDS, but a workgroup of %s has %d",
              (long long)lds_bytes, target->chip->name, t.family->lds_bytes_per_workgroup);
    return FIT_SHAPE;
  }
  *out_resources = (Resources){atom, (int)lds_bytes, .store_bytes = store_bytes(&t)};
  Copy copies[2];
  if (!plan_copy(&t, AXIS_M, &copies[0], error) || !plan_copy(&t, AXIS_N, &copies[1], error))
    return FIT_LDS;
  if (!check_schedule(&t, out_resources, error))
    return FIT_COPIES;
  return check_registers(&t, copies, out_resources, error) ? FIT_ALL : FIT_SCHEDULE;
}
