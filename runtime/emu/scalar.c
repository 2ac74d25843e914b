// The scalar ALU's integer instructions. Its float ones are vector operations on one value.
#include "base/util.h"
#include "runtime/emu/decode.h"
#include "runtime/emu/wave.h"

typedef struct {
  uint64_t a, b; // Signed types are sign-extended to 64 bits, and the others zero-extended.
  uint64_t old;  // The destination's value.
  int bits;      // Of the first source.
  bool scc;
} Scalars;

typedef enum {
  SETS_NONZERO = 1, // SCC says whether the result is not zero.
  READS_RESULT = 2, // The destination is also the first source.
  SAVES_EXEC = 4, // The second source and the result are EXEC; the destination gets its old value.
} ScalarFlags;

// Beyond the types of instruction.h, a signature has these.
enum { SIGNED_32 = 'i', SIGNED_IMMEDIATE = 'k', NO_RESULT = '-' };

struct ScalarOp {
  const char *names;
  const char *signature; // The result, then the sources.
  uint64_t (*compute)(Scalars *x);
  unsigned flags;
};

#define FUNCTION(name, expression)                                                                 \
  static uint64_t name(Scalars *x) { return (uint64_t)(expression); }

static uint64_t with_carry(Scalars *x, uint64_t exact) {
  x->scc = exact >> 32 != 0;
  return exact;
}

static uint64_t with_overflow(Scalars *x, uint64_t exact) {
  x->scc = (int64_t)exact != (int32_t)exact;
  return exact;
}

static uint64_t choose_first(Scalars *x, bool is_first) {
  x->scc = is_first;
  return is_first ? x->a : x->b;
}

static uint64_t ones(uint64_t count) {
  return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}
static uint64_t magnitude(int64_t x) { return x < 0 ? 0 - (uint64_t)x : (uint64_t)x; }
static int position(const Scalars *x, uint64_t value) { return (int)value & (x->bits - 1); }
static uint64_t field_width(const Scalars *x) { return x->b >> 16 & 0x7f; }

static uint64_t extract_signed(Scalars *x) {
  uint64_t mask = ones(field_width(x));
  uint64_t field = (uint64_t)((int64_t)x->a >> position(x, x->b)) & mask;
  return field & (mask ^ mask >> 1) ? field | ~mask : field;
}

FUNCTION(move, x->a)
FUNCTION(move_if, x->scc ? x->a : x->old)
FUNCTION(select_by_scc, x->scc ? x->a : x->b)
FUNCTION(add_unsigned, with_carry(x, x->a + x->b))
FUNCTION(sub_unsigned, with_carry(x, x->a - x->b))
FUNCTION(add_carry, with_carry(x, x->a + x->b + x->scc))
FUNCTION(sub_borrow, with_carry(x, x->a - x->b - x->scc))
FUNCTION(add_signed, with_overflow(x, x->a + x->b))
FUNCTION(sub_signed, with_overflow(x, x->a - x->b))
FUNCTION(add_plain, x->a + x->b)
FUNCTION(sub_plain, x->a - x->b)
FUNCTION(shift1_add, with_carry(x, (x->a << 1) + x->b))
FUNCTION(shift2_add, with_carry(x, (x->a << 2) + x->b))
FUNCTION(shift3_add, with_carry(x, (x->a << 3) + x->b))
FUNCTION(shift4_add, with_carry(x, (x->a << 4) + x->b))
FUNCTION(multiply, x->a * x->b)
FUNCTION(multiply_high, x->a * x->b >> 32)
FUNCTION(minimum, choose_first(x, (int64_t)x->a < (int64_t)x->b))
FUNCTION(maximum, choose_first(x, (int64_t)x->a > (int64_t)x->b))
FUNCTION(absolute, magnitude((int64_t)x->a))
FUNCTION(distance, magnitude((int32_t)(x->a - x->b)))
FUNCTION(bit_not, ~x->a)
FUNCTION(bit_and, x->a & x->b)
FUNCTION(bit_or, x->a | x->b)
FUNCTION(bit_xor, x->a ^ x->b)
FUNCTION(bit_nand, ~(x->a & x->b))
FUNCTION(bit_nor, ~(x->a | x->b))
FUNCTION(bit_xnor, ~(x->a ^ x->b))
FUNCTION(and_not_second, x->a & ~x->b)
FUNCTION(or_not_second, x->a | ~x->b)
FUNCTION(and_not_first, ~x->a & x->b)
FUNCTION(or_not_first, ~x->a | x->b)
FUNCTION(shift_left, x->a << position(x, x->b))
FUNCTION(shift_right, x->a >> position(x, x->b))
FUNCTION(shift_right_signed, (int64_t)x->a >> position(x, x->b))
FUNCTION(extract, x->a >> position(x, x->b) & ones(field_width(x)))
FUNCTION(make_mask32, ones(x->a & 31) << (x->b & 31))
FUNCTION(make_mask64, ones(x->a & 63) << (x->b & 63))
FUNCTION(set_bit32, x->old | UINT64_C(1) << (x->a & 31))
FUNCTION(set_bit64, x->old | UINT64_C(1) << (x->a & 63))
FUNCTION(clear_bit32, x->old & ~(UINT64_C(1) << (x->a & 31)))
FUNCTION(clear_bit64, x->old & ~(UINT64_C(1) << (x->a & 63)))
FUNCTION(reverse, ((uint64_t)reverse_bits(x->a) << 32 | reverse_bits(x->a >> 32)) >> (64 - x->bits))
FUNCTION(count_ones, __builtin_popcountll(x->a))
FUNCTION(count_zeros, x->bits - __builtin_popcountll(x->a))
FUNCTION(trailing_zeros, first_one_from_bottom(x->a))
FUNCTION(leading_zeros, first_one_from_top(x->a, x->bits))
FUNCTION(leading_signs, first_one_from_top((int64_t)x->a < 0 ? ~x->a : x->a, x->bits))
FUNCTION(extend_byte, signed_bits(x->a, 8))
FUNCTION(extend_short, signed_bits(x->a, 16))
FUNCTION(pack_low_low, (x->a & 0xffff) | x->b << 16)
FUNCTION(pack_low_high, (x->a & 0xffff) | (x->b & 0xffff0000))
FUNCTION(pack_high_low, x->a >> 16 | x->b << 16)
FUNCTION(pack_high_high, x->a >> 16 | (x->b & 0xffff0000))
FUNCTION(equal, x->scc = x->a == x->b)
FUNCTION(unequal, x->scc = x->a != x->b)
FUNCTION(less, x->scc = (int64_t)x->a < (int64_t)x->b)
FUNCTION(at_most, x->scc = (int64_t)x->a <= (int64_t)x->b)
FUNCTION(greater, x->scc = (int64_t)x->a > (int64_t)x->b)
FUNCTION(at_least, x->scc = (int64_t)x->a >= (int64_t)x->b)
FUNCTION(bit_is_zero, x->scc = !(x->a >> position(x, x->b) & 1))
FUNCTION(bit_is_one, x->scc = x->a >> position(x, x->b) & 1)

// clang-format off
#define BITWISE(name, other_name, function)                                                        \
  {"s_" name "_b32 s_" other_name "_b32", "uuu", function, SETS_NONZERO},                          \
  {"s_" name "_b64 s_" other_name "_b64", "UUU", function, SETS_NONZERO},                          \
  {"s_" name "_saveexec_b32 s_" other_name "_saveexec_b32", "uu", function, SETS_NONZERO | SAVES_EXEC}, \
  {"s_" name "_saveexec_b64 s_" other_name "_saveexec_b64", "UU", function, SETS_NONZERO | SAVES_EXEC}
#define COMPARISON(name, function)                                                                 \
  {"s_cmp_" name "_i32", "-ii", function},                                                         \
  {"s_cmpk_" name "_i32", "-ik", function},                                                        \
  {"s_cmp_" name "_u32 s_cmpk_" name "_u32", "-uu", function}
// clang-format on

static const ScalarOp ops[] = {
    {"s_mov_b32", "uu", move},
    {"s_mov_b64", "UU", move},
    {"s_movk_i32", "uk", move},
    {"s_cmov_b32", "uu", move_if},
    {"s_cmov_b64", "UU", move_if},
    {"s_cmovk_i32", "uk", move_if},
    {"s_cselect_b32", "uuu", select_by_scc},
    {"s_cselect_b64", "UUU", select_by_scc},
    {"s_add_u32 s_add_co_u32", "uuu", add_unsigned},
    {"s_sub_u32 s_sub_co_u32", "uuu", sub_unsigned},
    {"s_addc_u32 s_add_co_ci_u32", "uuu", add_carry},
    {"s_subb_u32 s_sub_co_ci_u32", "uuu", sub_borrow},
    {"s_add_i32 s_add_co_i32", "uii", add_signed},
    {"s_sub_i32 s_sub_co_i32", "uii", sub_signed},
    {"s_addk_i32 s_addk_co_i32", "uik", add_signed, READS_RESULT},
    {"s_add_nc_u64", "UUU", add_plain},
    {"s_sub_nc_u64", "UUU", sub_plain},
    {"s_lshl1_add_u32", "uuu", shift1_add},
    {"s_lshl2_add_u32", "uuu", shift2_add},
    {"s_lshl3_add_u32", "uuu", shift3_add},
    {"s_lshl4_add_u32", "uuu", shift4_add},
    {"s_mul_i32", "uuu", multiply},
    {"s_mulk_i32", "uuk", multiply, READS_RESULT},
    {"s_mul_u64", "UUU", multiply},
    {"s_mul_hi_u32", "uuu", multiply_high},
    {"s_mul_hi_i32", "uii", multiply_high},
    {"s_min_i32", "uii", minimum},
    {"s_min_u32", "uuu", minimum},
    {"s_max_i32", "uii", maximum},
    {"s_max_u32", "uuu", maximum},
    {"s_abs_i32", "ui", absolute, SETS_NONZERO},
    {"s_absdiff_i32", "uii", distance, SETS_NONZERO},
    {"s_not_b32", "uu", bit_not, SETS_NONZERO},
    {"s_not_b64", "UU", bit_not, SETS_NONZERO},
    {"s_lshl_b32", "uuu", shift_left, SETS_NONZERO},
    {"s_lshl_b64", "UUu", shift_left, SETS_NONZERO},
    {"s_lshr_b32", "uuu", shift_right, SETS_NONZERO},
    {"s_lshr_b64", "UUu", shift_right, SETS_NONZERO},
    {"s_ashr_i32", "uiu", shift_right_signed, SETS_NONZERO},
    {"s_ashr_i64", "UIu", shift_right_signed, SETS_NONZERO},
    BITWISE("and", "and", bit_and),
    BITWISE("or", "or", bit_or),
    BITWISE("xor", "xor", bit_xor),
    BITWISE("nand", "nand", bit_nand),
    BITWISE("nor", "nor", bit_nor),
    BITWISE("xnor", "xnor", bit_xnor),
    BITWISE("andn2", "and_not1", and_not_second),
    BITWISE("orn2", "or_not1", or_not_second),
    BITWISE("andn1", "and_not0", and_not_first),
    BITWISE("orn1", "or_not0", or_not_first),
    COMPARISON("eq", equal),
    COMPARISON("lg", unequal),
    COMPARISON("lt", less),
    COMPARISON("le", at_most),
    COMPARISON("gt", greater),
    COMPARISON("ge", at_least),
    {"s_cmp_eq_u64", "-UU", equal},
    {"s_cmp_lg_u64", "-UU", unequal},
    {"s_bitcmp0_b32", "-uu", bit_is_zero},
    {"s_bitcmp0_b64", "-Uu", bit_is_zero},
    {"s_bitcmp1_b32", "-uu", bit_is_one},
    {"s_bitcmp1_b64", "-Uu", bit_is_one},
    {"s_bfe_u32", "uuu", extract, SETS_NONZERO},
    {"s_bfe_u64", "UUu", extract, SETS_NONZERO},
    {"s_bfe_i32", "uiu", extract_signed, SETS_NONZERO},
    {"s_bfe_i64", "UIu", extract_signed, SETS_NONZERO},
    {"s_bfm_b32", "uuu", make_mask32},
    {"s_bfm_b64", "Uuu", make_mask64},
    {"s_bitset1_b32", "uu", set_bit32},
    {"s_bitset1_b64", "Uu", set_bit64},
    {"s_bitset0_b32", "uu", clear_bit32},
    {"s_bitset0_b64", "Uu", clear_bit64},
    {"s_brev_b32", "uu", reverse},
    {"s_brev_b64", "UU", reverse},
    {"s_bcnt1_i32_b32", "uu", count_ones, SETS_NONZERO},
    {"s_bcnt1_i32_b64", "uU", count_ones, SETS_NONZERO},
    {"s_bcnt0_i32_b32", "uu", count_zeros, SETS_NONZERO},
    {"s_bcnt0_i32_b64", "uU", count_zeros, SETS_NONZERO},
    {"s_ff1_i32_b32 s_ctz_i32_b32", "uu", trailing_zeros},
    {"s_ff1_i32_b64 s_ctz_i32_b64", "uU", trailing_zeros},
    {"s_flbit_i32_b32 s_clz_i32_u32", "uu", leading_zeros},
    {"s_flbit_i32_b64 s_clz_i32_u64", "uU", leading_zeros},
    {"s_flbit_i32 s_cls_i32", "ui", leading_signs},
    {"s_flbit_i32_i64 s_cls_i32_i64", "uI", leading_signs},
    {"s_sext_i32_i8", "uu", extend_byte},
    {"s_sext_i32_i16", "uu", extend_short},
    {"s_pack_ll_b32_b16", "uuu", pack_low_low},
    {"s_pack_lh_b32_b16", "uuu", pack_low_high},
    {"s_pack_hl_b32_b16", "uuu", pack_high_low},
    {"s_pack_hh_b32_b16", "uuu", pack_high_high},
};

static uint64_t read_source(const Wave *wave, const Operand *operand) {
  uint64_t value = read_scalar(wave, operand);
  if (operand->type == SIGNED_32 || operand->type == SIGNED_IMMEDIATE)
    return (uint64_t)(int64_t)signed_bits(value, operand->type == SIGNED_32 ? 32 : 16);
  return value;
}

static bool execute_scalar(Wave *wave, const Instruction *instruction) {
  const SimpleInstruction *simple = &instruction->simple;
  const Operand *result = &simple->result;
  Scalars x = {.a = read_source(wave, &simple->sources[0]),
               .b = read_source(wave, &simple->sources[1]),
               .old = read_scalar(wave, result),
               .bits = 32 * simple->sources[0].registers,
               .scc = wave->sgprs[SGPR_SCC]};
  uint64_t value = simple->op->compute(&x) & ones(32 * (uint64_t)result->registers);
  wave->sgprs[SGPR_SCC] = simple->op->flags & SETS_NONZERO ? value != 0 : x.scc;
  if (simple->op->flags & SAVES_EXEC) {
    write_sgprs(wave, SGPR_EXEC, result->registers, value);
    value = x.b;
  }
  write_sgprs(wave, result->index, result->registers, value);
  return true;
}

static void decode_operands(Decoder *decoder, const ScalarOp *op, SimpleInstruction *simple) {
  const char *types = op->signature;
  int registers = type_registers(decoder, types[0]);
  simple->op = op;
  simple->result = types[0] == NO_RESULT ? scalar_operand(SGPR_NULL, TYPE_U32, 1)
                                         : take_scalar_result(decoder, registers);
  for (int i = 0; types[i + 1]; i++) {
    char type = types[i + 1];
    simple->sources[i] = i == 0 && (op->flags & READS_RESULT)
                             ? scalar_operand(simple->result.index, type, registers)
                             : take_scalar(decoder, type, type_registers(decoder, type));
  }
  if (op->flags & SAVES_EXEC)
    simple->sources[1] = scalar_operand(SGPR_EXEC, types[0], registers);
}

bool decode_scalar(Decoder *decoder) {
  const char *mnemonic = decoder->statement.mnemonic;
  for (int i = 0; *mnemonic == 's' && i < COUNT_OF(ops); i++) {
    if (names_include(ops[i].names, mnemonic)) {
      decoder->instruction->execute = execute_scalar;
      decode_operands(decoder, &ops[i], &decoder->instruction->simple);
      return true;
    }
  }
  return false;
}
