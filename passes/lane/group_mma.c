// Products whose atom reads its operands from LDS, where a descriptor tells it how they lie.
#include "base/util.h"
#include "lib/config/bulk.h"
#include "lib/ir/query.h"
#include "lib/layout/derive.h"
#include "passes/lane/lowering.h"
#include "passes/lane/nvptx.h"

enum { DESCRIPTOR_UNIT = 16, CORE_LINES = 8 };
static const MlirValue always = {NULL};

typedef struct {
  Swizzle swizzle;
  int bytes;
  bool transposed;
  MlirValue start; // The low word of the descriptor of the slot's first element.
} Source;

static int offset_of(const Source *source, int row, int k) {
  return swizzle_offset(&source->swizzle, (Coord){{row, k}}) * source->bytes;
}

static Source source_of(Lowering *l, MlirOperation read) {
  Source source = {swizzle_of(ir_operand(read, 0)), ir_element_bytes(ir_operand(read, 0))};
  source.transposed = swizzle_contiguous_dimension(&source.swizzle) == DIM_ROWS;
  MlirValue address =
      ir_add(&l->b, ptx_shared_address(&l->b, l->lds), emit_index(l, slot_offset(l, read), 32));
  // Only a transposed operand is more than one line wide.
  int next_line =
      source.transposed ? offset_of(&source, BULK_LINE_BYTES / source.bytes, 0) : DESCRIPTOR_UNIT;
  enum { ADDRESS_MASK = 0x3ffff, LEADING_SHIFT = 16 };
  source.start =
      ir_offset(&l->b, ir_div(&l->b, ir_mask(&l->b, address, ADDRESS_MASK), DESCRIPTOR_UNIT),
                next_line / DESCRIPTOR_UNIT << LEADING_SHIFT);
  return source;
}

// The high word has the distance between groups of eight lines, and the kind of swizzle.
static MlirValue descriptor(Builder *b, const Source *source, int row, int k) {
  const int64_t high = CORE_LINES * BULK_LINE_BYTES / DESCRIPTOR_UNIT | 1 << 30;
  MlirValue low = ir_offset(b, source->start, offset_of(source, row, k) / DESCRIPTOR_UNIT);
  return ir_or(b, ir_cast(b, "arith.extui", low, ir_int_type(b->context, 64)),
               ir_i64(b, high << 32));
}

// The instruction's sums are, from the lowest bit: a column, eight rows, and eight columns at a
// time.
static bool find_registers(const Layout *layout, int rows, int first_row, int count,
                           int *out_numbers) {
  for (int i = 0; i < count; i++) {
    Coord coord = coord_along(rows, first_row + (i >> 1 & 1) * 8);
    coord.at[1 - rows] = (i & 1) + (i >> 2) * 8;
    if ((out_numbers[i] = layout_find_register(layout, coord)) < 0)
      return false;
  }
  return true;
}

bool lower_group_mma(Lowering *l, MlirOperation op, const MmaAtom *atom) {
  Builder *b = &l->b;
  int rows = ir_has(op, "swapped"); // The dimension of the sums that the atom's A gives.
  MlirOperation reads[] = {ir_definition(ir_operand(op, rows)),
                           ir_definition(ir_operand(op, 1 - rows))};
  MlirValue tile = ir_result(op, 0);
  int count = (int)ir_extent(tile, 1 - rows) / 2, wave_rows = atom_extent(atom, AXIS_M);
  if (!ir_is(reads[0], "tile.read") || !ir_is(reads[1], "tile.read") ||
      2 * count > GROUP_MAX_COLUMNS)
    return ir_fail(op, "%s reads its operands from LDS, and at most %d columns", atom->name,
                   GROUP_MAX_COLUMNS);
  Source sources[] = {source_of(l, reads[0]), {.bytes = 0}};
  sources[1] = source_of(l, reads[1]);
  MlirValue group = ir_div(b, l->wave, GROUP_WAVES);
  int group_stride = offset_of(&sources[0], GROUP_WAVES * wave_rows, 0) / DESCRIPTOR_UNIT;
  sources[0].start = ir_add(b, sources[0].start, ir_scale(b, group, group_stride));

  Layout layout = layout_of(tile);
  const Grouping single = {0};
  const Fragment *before = fragment_of(l, ir_operand(op, 2));
  MlirValue *all = ARENA_NEW(l->arena, MlirValue, before->count);
  for (int i = 0; i < before->count; i++)
    all[i] = fragment_get(l, before, &single, i, before->type);
  ptx_hold(b, all, before->count);
  ptx(b, always, NO_VALUES, "wgmma.fence.sync.aligned;");
  for (int k = 0; k < ir_extent(ir_operand(op, 0), DIM_K); k += atom_extent(atom, AXIS_K)) {
    for (int row = 0; row < ir_extent(tile, rows); row += wave_rows << layout.waves.count) {
      int numbers[GROUP_MAX_COLUMNS / 2];
      MlirValue sums[GROUP_MAX_COLUMNS / 2];
      if (!find_registers(&layout, rows, row, count, numbers))
        return ir_fail(op, "the layout of tile.mma does not suit its atom");
      GroupOperands operands = {{descriptor(b, &sources[0], row, k)},
                                {sources[0].transposed, sources[1].transposed}};
      operands.descriptors[1] = descriptor(b, &sources[1], 0, k);
      for (int i = 0; i < count; i++)
        sums[i] = all[numbers[i]];
      ptx_group_mma(b, atom, &operands, sums, count);
      for (int i = 0; i < count; i++)
        all[numbers[i]] = sums[i];
    }
  }
  ptx(b, always, NO_VALUES, "wgmma.commit_group.sync.aligned;");
  Fragment *after = fragment_create(l, tile);
  for (int i = 0; i < after->count; i++)
    fragment_set(after, &single, i, all[i]);
  return true;
}

void emit_product_wait(Lowering *l, int products) {
  ptx(&l->b, always, NO_VALUES, "wgmma.wait_group.sync.aligned %d;", products);
}

void lower_settle(Lowering *l, MlirOperation op) {
  const Grouping single = {0};
  Fragment *result = fragment_create(l, ir_result(op, 0));
  MlirValue *sums = ARENA_NEW(l->arena, MlirValue, result->count);
  for (int i = 0; i < result->count; i++)
    sums[i] = fragment_get(l, fragment_of(l, ir_operand(op, 0)), &single, i, result->type);
  emit_product_wait(l, 0);
  ptx_hold(&l->b, sums, result->count);
  // ptxas makes every product wait for the last if a lone conversion to 16 bits reads a sum.
  bool copied = false;
  for (MlirOperation next = op; next.ptr; next = ir_next(next))
    copied |=
        mlirTypeIsAF32(result->type) && ir_is(next, "tile.store") && store_bytes(l, next) == 2;
  for (int i = 0; i < result->count; i++)
    fragment_set(result, &single, i, copied ? ptx_copy(&l->b, sums[i]) : sums[i]);
}
