#include "base/util.h"
#include "passes/lane/lowering.h"

static MlirValue resize(Builder *b, MlirValue value, int bits, bool is_signed) {
  const char *cast = bits == 32 ? "arith.trunci" : is_signed ? "arith.extsi" : "arith.extui";
  return ir_cast(b, cast, value, ir_int_type(b->context, bits));
}

static MlirValue emit_factor(Lowering *l, const Factor *factor, int bits) {
  if (factor->kind == FACTOR_VARIABLE)
    return resize(&l->b, value_map_lookup(&l->scalars, factor->value), bits, factor->range.low < 0);
  if (factor->kind == FACTOR_PRODUCT) {
    MlirValue x = emit_index(l, factor->x, bits);
    return ir_mul(&l->b, x, emit_index(l, factor->y, bits));
  }
  MlirValue x = emit_index(l, factor->x, range_fits_i32(index_range(factor->x)) ? 32 : 64);
  int64_t divisor = factor->y->constant;
  x = factor->kind == FACTOR_QUOTIENT ? ir_div(&l->b, x, divisor) : ir_mod(&l->b, x, divisor);
  return resize(&l->b, x, bits, false);
}

MlirValue emit_index(Lowering *l, const Index *index, int bits) {
  MlirValue sum = {NULL};
  for (int i = 0; i < index->count; i++) {
    MlirValue term =
        ir_scale(&l->b, emit_factor(l, index->terms[i].factor, bits), index->terms[i].scale);
    sum = i == 0 ? term : ir_add(&l->b, sum, term);
  }
  return index->count ? ir_offset(&l->b, sum, index->constant)
                      : ir_constant(&l->b, ir_int_type(l->b.context, bits), index->constant);
}

// lanes + rest >= 0 is emitted as -rest - 1 < lanes, so that the scalar unit computes one side.
static MlirValue emit_condition(Lowering *l, const Index *condition) {
  const Index *lanes = index_part(l->arena, condition, true);
  const Index *bound = index_offset(l->arena, index_sub(l->arena, lanes, condition), -1);
  int bits = range_fits_i32(index_range(lanes)) && range_fits_i32(index_range(bound)) ? 32 : 64;
  MlirValue left = emit_index(l, bound, bits);
  return ir_less(&l->b, left, emit_index(l, lanes, bits));
}

MlirValue emit_conditions(Lowering *l, const Index *const *conditions, int count) {
  MlirValue all = {NULL};
  for (int i = 0; i < count; i++) {
    MlirValue holds = emit_condition(l, conditions[i]);
    all = i == 0 ? holds : ir_and(&l->b, all, holds);
  }
  return all;
}

// All the bits that move by the same distance move together.
MlirValue emit_thread_xor(Lowering *l, const uint32_t *images, int count) {
  MlirValue sum = ir_i32(&l->b, 0);
  for (int shift = 1 - count; shift < 32; shift++) {
    int64_t mask = 0;
    for (int i = max_int(0, -shift); i < count && i + shift < 32; i++)
      mask |= (int64_t)(images[i] >> (i + shift) & 1) << i;
    if (mask)
      sum = ir_xor(&l->b, sum, ir_shift(&l->b, ir_mask(&l->b, l->thread, mask), shift));
  }
  return sum;
}

MlirValue emit_byte_offset(Lowering *l, MlirValue pointer, MlirValue bytes) {
  MlirContext context = l->b.context;
  return ir_value(
      &l->b, "llvm.getelementptr", VALUES(pointer, bytes), mlirValueGetType(pointer),
      ATTRS({"elem_type", mlirTypeAttrGet(ir_int_type(context, 8))},
            {"rawConstantIndices", mlirDenseI32ArrayGet(context, 1, (int32_t[]){INT32_MIN})}));
}

int thread_bases(const Layout *layout, Coord out_bases[2 * LAYOUT_MAX_BITS]) {
  int count = 0;
  for (int i = 0; i < layout->lanes.count; i++)
    out_bases[count++] = layout->lanes.basis[i];
  for (int i = 0; i < layout->waves.count; i++)
    out_bases[count++] = layout->waves.basis[i];
  return count;
}
