#include "runtime/emu/chip.h"

#include "base/util.h"

#include <string.h>

static const ChipFamily cdna = {
    .wave_size = 64,
    .vgpr_granule = 8,
    .has_agprs = true,
    .declares_sgprs = true,
    .packs_thread_ids = true,
    .has_ieee_mode = true,
    .loads_write_in_order = true,
    .zeroes_high_halves = true,
    .accumulator_run = 4,
    .lds_wait_limit = 15,
};

static const ChipFamily rdna3 = {
    .wave_size = 32,
    .vgpr_granule = 8,
    .packs_thread_ids = true,
    .has_ieee_mode = true,
    .counts_stores_apart = true,
    .loads_write_in_order = true,
    .has_oob_select = true,
    .repeats_matrix_inputs = true,
    .accumulator_run = 1,
    .lds_wait_limit = 63,
};

static const ChipFamily rdna4 = {
    .wave_size = 32,
    .vgpr_granule = 8,
    .packs_thread_ids = true,
    .group_ids_in_ttmps = true,
    .counts_stores_apart = true,
    .counts_scalar_apart = true,
    .has_oob_select = true,
    .accumulator_run = 8,
    .lds_wait_limit = 63,
};

static const LdsPhases consecutive[] = {
    {{1, 2, 4, 8, 16}, 32}, {{1, 2, 4, 8}, 32}, {{1, 2, 4}, 32}};
static const LdsPhases crossed[] = {{{1, 2, 4, 8, 16}, 32}, {{1, 2, 4, 8}, 32}, {{1, 2, 20}, 32}};
static const LdsPhases wide[] = {
    {{1, 2, 4, 8, 16, 32}, 64}, {{1, 2, 4, 8, 16}, 64}, {{1, 2, 12, 20}, 64}};

// Where no rule is published (gfx90a, and writes on gfx950 and RDNA), gfx942's is assumed.
static const Chip chips[] = {
    {"gfx90a",
     &cdna,
     64 << 10,
     {crossed, consecutive},
     .flushes_16_bit_products = true,
     .flushes_atomic_adds = true},
    {"gfx942", &cdna, 64 << 10, {crossed, consecutive}},
    {"gfx950", &cdna, 160 << 10, {wide, consecutive}},
    {"gfx1100", &rdna3, 64 << 10, {crossed, consecutive}},
    {"gfx1201", &rdna4, 64 << 10, {consecutive, consecutive}},
};

const Chip *chip_find(const char *name) {
  for (int i = 0; i < COUNT_OF(chips); i++)
    if (strcmp(chips[i].name, name) == 0)
      return &chips[i];
  return NULL;
}
