#include "lib/target/target.h"

#include "base/error.h"
#include "base/util.h"

#include <string.h>

// AMD has published the phases of reads, and of two kinds of write. The other writes are assumed to
// serve consecutive lanes, 128 bytes at a time.
#define CONSECUTIVE_PHASES                                                                         \
  {                                                                                                \
    {32, {1, 2, 4, 8, 16}}, {32, {1, 2, 4, 8}}, { 32, {1, 2, 4} }                                  \
  }
#define STAGGERED_PHASES                                                                           \
  {                                                                                                \
    {32, {1, 2, 4, 8, 16}}, {32, {1, 2, 4, 8}}, { 32, {1, 2, 20} }                                 \
  }

#define CDNA                                                                                       \
  .wave_size = 64, .units_per_core = 1, .simds_per_core = 4, .registers_per_simd = 512,            \
  .register_granule = 8, .max_waves_per_simd = 8, .wave_registers = 256,                           \
  .accumulator_registers = 256, .lds_writes = CONSECUTIVE_PHASES, .buffer_flags = 0x27000,         \
  .wait_fields = {.memory = 0xc00f, .lds = 0x0f00, .others = 0x0070}, .overlaps_matrix = true,     \
  .vector_cycles = 4, .lds_ports = 1, .load_bytes_per_cycle = 64, .cache_bytes_per_cycle = 64,     \
  .load_latency_cycles = 1000, .lds_latency_cycles = 64, .launch_cycles = 6000
#define CDNA_FEATURES                                                                              \
  (FEATURE_MFMA | FEATURE_MFMA_BF16 | FEATURE_DOT_F16 | FEATURE_DOT_I8 | FEATURE_SRAMECC |         \
   FEATURE_XNACK | FEATURE_BUFFERS | FEATURE_LATE_WAVES | FEATURE_MIXED_FMA)

#define RDNA                                                                                       \
  .wave_size = 32, .units_per_core = 2, .simds_per_core = 4, .registers_per_simd = 1536,           \
  .register_granule = 24, .max_waves_per_simd = 16, .wave_registers = 256,                         \
  .lds_bytes_per_core = 128 << 10, .lds_bytes_per_workgroup = 64 << 10,                            \
  .lds_writes = CONSECUTIVE_PHASES, .buffer_flags = 0x31027000, .vector_cycles = 1,                \
  .lds_ports = 2, .load_bytes_per_cycle = 64, .cache_bytes_per_cycle = 128,                        \
  .load_latency_cycles = 800, .lds_latency_cycles = 40, .launch_cycles = 8000

#define RDNA_FEATURES (FEATURE_DOT_F16 | FEATURE_DOT_IU8 | FEATURE_BUFFERS | FEATURE_MIXED_FMA)

#define NVIDIA                                                                                     \
  .backend = BACKEND_NVPTX, .wave_size = 32, .units_per_core = 1, .simds_per_core = 4,             \
  .registers_per_simd = 512, .register_granule = 8, .max_waves_per_simd = 16,                      \
  .wave_registers = 255, .lds_reads = CONSECUTIVE_PHASES, .lds_writes = CONSECUTIVE_PHASES,        \
  .groups_copies = true, .overlaps_matrix = true, .vector_cycles = 1, .lds_ports = 1,              \
  .load_bytes_per_cycle = 64, .cache_bytes_per_cycle = 128, .load_latency_cycles = 1200,           \
  .lds_latency_cycles = 30

static const Family cdna2 = {CDNA, .features = CDNA_FEATURES | FEATURE_MFMA_I8,
                             .lds_bytes_per_core = 64 << 10, .lds_bytes_per_workgroup = 64 << 10,
                             .lds_reads = STAGGERED_PHASES};

static const Family cdna3 = {CDNA, .features = CDNA_FEATURES | FEATURE_MFMA_WIDE_I8,
                             .lds_bytes_per_core = 64 << 10, .lds_bytes_per_workgroup = 64 << 10,
                             .lds_reads = STAGGERED_PHASES};

static const Family cdna4 = {
    CDNA,
    .features = CDNA_FEATURES | FEATURE_MFMA_WIDE_I8 | FEATURE_MFMA_DOUBLE_K |
                FEATURE_DIRECT_TO_LDS | FEATURE_TRANSPOSING_READ | FEATURE_LANE_SWAP,
    .lds_bytes_per_core = 160 << 10, .lds_bytes_per_workgroup = 160 << 10,
    .lds_reads = {{64, {1, 2, 4, 8, 16, 32}}, {64, {1, 2, 4, 8, 16}}, {64, {1, 2, 12, 20}}}};

static const Family rdna3 = {RDNA, .features = FEATURE_WMMA_DUPLICATED | RDNA_FEATURES,
                             .lds_reads = STAGGERED_PHASES,
                             .wait_fields = {.memory = 0xfc00, .lds = 0x03f0, .others = 0x0007}};

static const Family rdna4 = {RDNA, .features = FEATURE_WMMA | RDNA_FEATURES,
                             .lds_reads = CONSECUTIVE_PHASES, .atomic_policy = 2 << 3,
                             .splits_barriers = true};

// The driver keeps 1 KiB of shared memory for each workgroup.
static const Family ampere = {NVIDIA, .features = FEATURE_MMA | FEATURE_DIRECT_TO_LDS,
                              .lds_bytes_per_core = 163 << 10, .lds_bytes_per_workgroup = 163 << 10,
                              .launch_cycles = 4000};

static const Family hopper = {NVIDIA,
                              .features = FEATURE_MMA | FEATURE_DIRECT_TO_LDS | FEATURE_WGMMA |
                                          FEATURE_BULK_COPY | FEATURE_EARLY_START,
                              .lds_bytes_per_core = 227 << 10, .lds_bytes_per_workgroup = 227 << 10,
                              .launch_cycles = 1500};

// The sustained clocks follow from published GEMM results. Those of 80% are guesses.
static const Chip chips[] = {
    {"gfx90a", &cdna2, 110, 1, 1700, 1600, 4096, 80},  // One die of an MI250X.
    {"gfx942", &cdna3, 304, 8, 2100, 5300, 16384, 55}, // MI300X
    {"gfx950", &cdna4, 256, 8, 2400, 8000, 16384, 62}, // MI355X
    {"gfx1100", &rdna3, 96, 1, 2500, 960, 3072, 90},   // RX 7900 XTX
    {"gfx1201", &rdna4, 64, 1, 2970, 640, 2048, 80},   // RX 9070 XT
    {"sm_80", &ampere, 108, 1, 1410, 2039, 5120, 80},  // A100
    {"sm_90a", &hopper, 132, 1, 1980, 4800, 8192, 80}, // H200
};

const LdsPhase *lds_phase(const Family *family, bool write, int bytes) {
  int width = max_int(0, log2_of(bytes) - 2);
  return write ? &family->lds_writes[width] : &family->lds_reads[width];
}

static bool find_chip(const char *name, const Chip **out_chip, GabbroError *error) {
  GabbroError known = {""};
  for (int i = 0; i < COUNT_OF(chips); i++) {
    if (strcmp(name, chips[i].name) == 0) {
      *out_chip = &chips[i];
      return true;
    }
    error_set(&known, "%s%s%s", known.message, i ? ", " : "", chips[i].name);
  }
  return fail(error, "Invalid architecture name: %s; the chips are %s", name, known.message);
}

static bool apply_switch(Target *target, const char *name, GabbroSwitch value, uint32_t features,
                         GabbroError *error) {
  if (value == GABBRO_SWITCH_ON && !(target->features & features))
    return fail(error, "%s is on, but %s does not have it", name, target->chip->name);
  if (value == GABBRO_SWITCH_OFF)
    target->features &= ~features;
  return true;
}

static bool apply_switches(Target *target, const GabbroOptions *options, GabbroError *error) {
  uint32_t mfma = FEATURE_MFMA | FEATURE_MFMA_BF16 | FEATURE_MFMA_I8 | FEATURE_MFMA_WIDE_I8 |
                  FEATURE_MFMA_DOUBLE_K;
  uint32_t wmma = FEATURE_WMMA | FEATURE_WMMA_DUPLICATED | FEATURE_MMA | FEATURE_WGMMA;
  uint32_t dot = FEATURE_DOT_F16 | FEATURE_DOT_I8 | FEATURE_DOT_IU8;
  return apply_switch(target, "mfma", options->mfma, mfma, error) &&
         apply_switch(target, "wmma", options->wmma, wmma, error) &&
         apply_switch(target, "dot", options->dot, dot, error) &&
         apply_switch(target, "direct-to-LDS loading of 128 bits", options->direct_to_lds,
                      FEATURE_DIRECT_TO_LDS, error);
}

bool target_from_options(const GabbroOptions *options, Target *out_target, GabbroError *error) {
  enum { MAX_COMPUTE_UNITS = 1 << 16, MAX_CHIPLETS = 64, DEFAULT_CODE_OBJECT_VERSION = 5 };
  Target target = {0};
  if (!options->arch)
    return fail(error, "--arch is not set");
  if (!target_id_parse(options->arch, &target.id, error) ||
      !find_chip(target.id.chip, &target.chip, error))
    return false;
  const Chip *chip = target.chip;
  target.family = chip->family;
  target.features = chip->family->features;
  if (target.id.sramecc && !target_has(&target, FEATURE_SRAMECC))
    return fail(error, "%s does not have the target feature sramecc", chip->name);
  if (target.id.xnack && !target_has(&target, FEATURE_XNACK))
    return fail(error, "%s does not have the target feature xnack", chip->name);

  target.compute_units = options->compute_units ? options->compute_units : chip->compute_units;
  if (target.compute_units < 1 || target.compute_units > MAX_COMPUTE_UNITS)
    return fail(error, "the number of compute units is %d, but must be from 1 to %d",
                target.compute_units, MAX_COMPUTE_UNITS);
  target.chiplets = options->chiplets ? options->chiplets : chip->chiplets;
  if (target.chiplets < 1 || target.chiplets > MAX_CHIPLETS)
    return fail(error, "the number of chiplets is %d, but must be from 1 to %d", target.chiplets,
                MAX_CHIPLETS);
  int version = options->code_object_version;
  target.code_object_version = version ? version : DEFAULT_CODE_OBJECT_VERSION;
  if (target.code_object_version < 4 || target.code_object_version > 6)
    return fail(error, "the code object version is %d, but must be 4, 5 or 6", version);
  if (version && target.family->backend != BACKEND_AMDGPU)
    return fail(error, "%s gets PTX, which has no code object version", chip->name);
  target.allows_workspace = options->workspace != GABBRO_SWITCH_OFF;
  target.allows_atomics = options->atomics == GABBRO_SWITCH_ON;
  if (!apply_switches(&target, options, error))
    return false;
  *out_target = target;
  return true;
}
