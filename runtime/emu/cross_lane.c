// Moves between lanes: readlane, writelane, permlane, and the source lanes of DPP.
#include "base/util.h"
#include "runtime/emu/decode.h"
#include "runtime/emu/wave.h"

#include <stdlib.h>

enum { NO_LANE = -1 };

static int lane_in_row(int lane, int position) {
  return position >= 0 && position < 16 ? (lane & ~15) + position : NO_LANE;
}

// `n` is the modifier's number, or its list packed three bits to an entry.
#define DPP_PATTERN(name, expression)                                                              \
  static int name(int lane, int n) {                                                               \
    (void)n;                                                                                       \
    return expression;                                                                             \
  }
DPP_PATTERN(quad_perm, (lane & ~3) + (n >> 3 * (lane % 4) & 3))
DPP_PATTERN(dpp8, (lane & ~7) + (n >> 3 * (lane % 8) & 7))
DPP_PATTERN(row_shl, lane_in_row(lane, lane % 16 + n))
DPP_PATTERN(row_shr, lane_in_row(lane, lane % 16 - n))
DPP_PATTERN(row_ror, lane_in_row(lane, (lane - n) & 15))
DPP_PATTERN(row_share, lane_in_row(lane, n))
DPP_PATTERN(row_xmask, lane ^ n)
DPP_PATTERN(row_mirror, lane ^ 15)
DPP_PATTERN(row_half_mirror, lane ^ 7)
DPP_PATTERN(wave_shl, lane < 63 ? lane + 1 : NO_LANE)
DPP_PATTERN(wave_shr, lane - 1)
DPP_PATTERN(wave_rol, (lane + 1) & 63)
DPP_PATTERN(wave_ror, (lane - 1) & 63)
DPP_PATTERN(row_bcast, (lane & ~n) - 1)

static int read_pattern_argument(const char *text) {
  if (*text != '[')
    return (int)strtol(text, NULL, 0);
  int packed = 0;
  for (int shift = 0; shift < 24 && (text = strpbrk(text, "01234567")); shift += 3, text++)
    packed |= (*text - '0') << shift;
  return packed;
}

void decode_shuffle(Decoder *decoder, LaneShuffle *shuffle) {
  static const struct {
    const char *name;
    int (*source)(int lane, int n);
  } patterns[] = {
      {"quad_perm", quad_perm},
      {"dpp8", dpp8},
      {"row_shl", row_shl},
      {"row_shr", row_shr},
      {"row_ror", row_ror},
      {"row_share", row_share},
      {"row_xmask", row_xmask},
      {"row_mirror", row_mirror},
      {"wave_shl", wave_shl},
      {"wave_shr", wave_shr},
      {"wave_rol", wave_rol},
      {"wave_ror", wave_ror},
      {"row_bcast", row_bcast},
      {"row_newbcast", row_share},
      {"row_half_mirror", row_half_mirror},
  };
  int64_t rows = take_number(decoder, "row_mask", 15),
          banks = take_number(decoder, "bank_mask", 15);
  shuffle->reads_inactive = take_modifier(decoder, "fi") != NULL;
  shuffle->missing_reads_zero =
      take_modifier(decoder, "bound_ctrl") || take_modifier(decoder, "dpp8");
  for (int i = 0; i < COUNT_OF(patterns); i++) {
    const char *argument = take_modifier(decoder, patterns[i].name);
    if (!argument)
      continue;
    shuffle->is_present = true;
    for (int lane = 0; lane < (int)decoder->family->wave_size; lane++) {
      int source = patterns[i].source(lane, read_pattern_argument(argument));
      shuffle->source[lane] = (int8_t)(source < (int)decoder->family->wave_size ? source : NO_LANE);
      shuffle->enabled |= (uint64_t)(rows >> lane / 16 & banks >> lane / 4 % 4 & 1) << lane;
    }
  }
  if (!shuffle->is_present)
    refuse(decoder, "the emulator does not know its DPP pattern");
}

static uint32_t chosen_lane(const Wave *wave, const SimpleInstruction *simple) {
  return (uint32_t)read_scalar(wave, &simple->sources[1]) % wave->lanes;
}

static bool read_lane(Wave *wave, const Instruction *instruction) {
  const SimpleInstruction *simple = &instruction->simple;
  wave->sgprs[simple->result.index] =
      vgpr(wave, simple->sources[0].index)[chosen_lane(wave, simple)];
  return true;
}

static bool read_first_lane(Wave *wave, const Instruction *instruction) {
  const SimpleInstruction *simple = &instruction->simple;
  uint64_t active = active_lanes(wave);
  wave->sgprs[simple->result.index] =
      vgpr(wave, simple->sources[0].index)[active ? __builtin_ctzll(active) : 0];
  return true;
}

static bool write_lane(Wave *wave, const Instruction *instruction) {
  const SimpleInstruction *simple = &instruction->simple;
  vgpr(wave, simple->result.index)[chosen_lane(wave, simple)] =
      (uint32_t)read_scalar(wave, &simple->sources[0]);
  return true;
}

// The first immediate is 16 to read from the other row; the second is op_sel.
static bool permute_rows(Wave *wave, const Instruction *instruction) {
  const SimpleInstruction *simple = &instruction->simple;
  const Operand *selectors = &simple->sources[1];
  bool reads_inactive = simple->immediates[1] & 1, missing_reads_zero = simple->immediates[1] & 2;
  uint64_t active = active_lanes(wave);
  uint32_t values[MAX_LANES], *result = vgpr(wave, simple->result.index);
  memcpy(values, vgpr(wave, simple->sources[0].index), wave->lanes * sizeof *values);
  FOR_ACTIVE_LANES(lane, active) {
    uint64_t position = selectors->kind == OPERAND_VECTOR
                            ? vgpr(wave, selectors->index)[lane]
                            : read_scalar(wave, &selectors[lane % 16 / 8]) >> 4 * (lane % 8);
    uint64_t source = ((lane & 48) ^ (uint64_t)simple->immediates[0]) + position % 16;
    if (reads_inactive || (active >> source & 1))
      result[lane] = values[source];
    else if (missing_reads_zero)
      result[lane] = 0;
  }
  return true;
}

// In each two groups of lanes, the first register's upper group swaps with the second's lower one.
static bool swap_groups(Wave *wave, const Instruction *instruction) {
  const SimpleInstruction *simple = &instruction->simple;
  if (active_lanes(wave) != wave->all_lanes)
    return fail(wave->error, "the emulator swaps lanes only when all are active");
  size_t group = (size_t)simple->immediates[0];
  uint32_t *first = vgpr(wave, simple->result.index),
           *second = vgpr(wave, simple->sources[0].index);
  FOR_LANES(lane, wave->lanes) {
    if (lane & group) {
      uint32_t saved = first[lane];
      first[lane] = second[lane - group];
      second[lane - group] = saved;
    }
  }
  return true;
}

bool decode_cross_lane(Decoder *decoder) {
  static const struct {
    const char *names;
    const char *operands; // Vector or scalar, the result first.
    Execute *execute;
    int lanes;
  } rows[] = {
      {"v_readlane_b32", "svs", read_lane},
      {"v_readfirstlane_b32", "sv", read_first_lane},
      {"v_writelane_b32", "vss", write_lane},
      {"v_permlane16_b32", "vvss", permute_rows, 0},
      {"v_permlanex16_b32", "vvss", permute_rows, 16},
      {"v_permlane16_var_b32", "vvv", permute_rows, 0},
      {"v_permlanex16_var_b32", "vvv", permute_rows, 16},
      {"v_permlane16_swap_b32_e32 v_permlane16_swap_b32_e64", "vv", swap_groups, 16},
      {"v_permlane32_swap_b32_e32 v_permlane32_swap_b32_e64", "vv", swap_groups, 32},
  };
  for (int i = 0; i < COUNT_OF(rows); i++) {
    if (!names_include(rows[i].names, decoder->statement.mnemonic))
      continue;
    SimpleInstruction *simple = &decoder->instruction->simple;
    const char *operands = rows[i].operands;
    decoder->instruction->execute = rows[i].execute;
    simple->result = operands[0] == 'v' ? take_vector(decoder, 1) : take_scalar_result(decoder, 1);
    for (int j = 0; operands[j + 1]; j++)
      simple->sources[j] =
          operands[j + 1] == 'v' ? take_vector(decoder, 1) : take_scalar(decoder, TYPE_U32, 1);
    simple->immediates[0] = rows[i].lanes;
    if (rows[i].execute == permute_rows)
      simple->immediates[1] = (int32_t)take_bit_list(decoder, "op_sel", 0);
    return true;
  }
  return false;
}
