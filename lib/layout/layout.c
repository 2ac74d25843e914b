#include "lib/layout/layout.h"

#include "base/util.h"
#include "lib/glue/glue.h"
#include "lib/ir/builder.h"
#include "lib/ir/query.h"

#include <assert.h>

void bits_add(Bits *bits, Coord basis) {
  assert(bits->count < LAYOUT_MAX_BITS);
  bits->basis[bits->count++] = basis;
}

Coord bits_apply(const Bits *bits, int number) {
  Coord coord = {{0, 0}};
  for (int i = 0; i < bits->count; i++)
    for (int d = 0; number >> i & 1 && d < 2; d++)
      coord.at[d] ^= bits->basis[i].at[d];
  return coord;
}

int bits_find(const Bits *bits, Coord basis) {
  for (int i = 0; i < bits->count; i++)
    if (coord_equal(bits->basis[i], basis))
      return i;
  return -1;
}

static int bits_mask(const Bits *bits, int dimension) {
  int mask = 0;
  for (int i = 0; i < bits->count; i++)
    mask |= bits->basis[i].at[dimension];
  return mask;
}

int layout_thread_mask(const Layout *layout, int dimension) {
  return bits_mask(&layout->lanes, dimension) | bits_mask(&layout->waves, dimension);
}

static int block_extent(const Layout *layout, int dimension) {
  return (bits_mask(&layout->registers, dimension) | layout_thread_mask(layout, dimension)) + 1;
}

int layout_register_count(const Layout *layout) {
  return layout->repeats[0] * layout->repeats[1] << layout->registers.count;
}

int layout_extent(const Layout *layout, int dimension) {
  return block_extent(layout, dimension) * layout->repeats[dimension];
}

Coord layout_register(const Layout *layout, int number) {
  Coord coord = bits_apply(&layout->registers, number);
  int repeat = number >> layout->registers.count;
  coord.at[0] += repeat % layout->repeats[0] * block_extent(layout, 0);
  coord.at[1] += repeat / layout->repeats[0] * block_extent(layout, 1);
  return coord;
}

int layout_find_register(const Layout *layout, Coord coord) {
  for (int number = 0; number < layout_register_count(layout); number++)
    if (coord_equal(layout_register(layout, number), coord))
      return number;
  return -1;
}

Layout layout_column(const Layout *layout) {
  Layout column = {.lanes = layout->lanes, layout->waves, {layout->repeats[0], 1}};
  for (int i = 0; i < LAYOUT_MAX_BITS; i++) {
    column.lanes.basis[i].at[1] = column.waves.basis[i].at[1] = 0;
    if (bits_mask(&layout->registers, 0) >> i & 1)
      bits_add(&column.registers, coord_along(0, 1 << i));
  }
  return column;
}

bool layouts_share_lanes(const Layout *from, const Layout *to, int *out_lane_bit) {
  bool same = from->lanes.count == to->lanes.count && from->waves.count == to->waves.count;
  *out_lane_bit = -1;
  for (int i = 0; same && i < from->waves.count; i++)
    same = coord_equal(from->waves.basis[i], to->waves.basis[i]);
  for (int i = 0; same && i < from->lanes.count; i++) {
    if (coord_equal(from->lanes.basis[i], to->lanes.basis[i]))
      continue;
    same = *out_lane_bit < 0 && from->lanes.basis[i].at[0] == 0 &&
           coord_equal(to->lanes.basis[i], coord_along(0, 0));
    *out_lane_bit = i;
  }
  return same;
}

Grouping grouping_of_first(int length) {
  Grouping grouping = {log2_of(length)};
  for (int i = 0; i < grouping.count; i++)
    grouping.bits[i] = i;
  return grouping;
}

int grouping_register(const Grouping *grouping, int vector, int element) {
  int number = 0, taken = 0;
  for (int i = 0; i < grouping->count; i++) {
    number |= (element >> i & 1) << grouping->bits[i];
    taken |= 1 << grouping->bits[i];
  }
  for (int bit = 0; vector != 0; bit++) {
    if (taken >> bit & 1)
      continue;
    number |= (vector & 1) << bit;
    vector >>= 1;
  }
  return number;
}

static int users_of_bit(const Bits *bits, int dimension, int bit) {
  int users = 0;
  for (int i = 0; i < bits->count; i++)
    users += (bits->basis[i].at[dimension] & bit) != 0;
  return users;
}

Grouping layout_vectors(const Layout *layout, int dimension, int limit) {
  Grouping grouping = {0};
  for (int step = 1; 2 * step <= limit; step *= 2) {
    int bit = bits_find(&layout->registers, coord_along(dimension, step));
    if (bit < 0 || layout_thread_mask(layout, dimension) & step ||
        users_of_bit(&layout->registers, dimension, step) > 1)
      break;
    grouping.bits[grouping.count++] = bit;
  }
  return grouping;
}

int xor_rank(const uint32_t *vectors, int count) {
  uint32_t reduced[32];
  int rank = 0;
  for (int i = 0; i < count; i++) {
    uint32_t vector = vectors[i];
    for (int j = 0; j < rank; j++)
      if ((vector ^ reduced[j]) < vector)
        vector ^= reduced[j];
    if (vector)
      reduced[rank++] = vector;
  }
  return rank;
}

static MlirAttribute coord_to_attr(MlirContext context, const int *at) {
  MlirAttribute pair[] = {ir_i64_attr(context, at[0]), ir_i64_attr(context, at[1])};
  return mlirArrayAttrGet(context, 2, pair);
}

static MlirAttribute bits_to_attr(MlirContext context, const Bits *bits) {
  MlirAttribute bases[LAYOUT_MAX_BITS];
  for (int i = 0; i < bits->count; i++)
    bases[i] = coord_to_attr(context, bits->basis[i].at);
  return mlirArrayAttrGet(context, bits->count, bases);
}

MlirAttribute layout_to_attr(MlirContext context, const Layout *layout) {
  return glue_layout_get(
      ir_dictionary_attr(context, ATTRS({"registers", bits_to_attr(context, &layout->registers)},
                                        {"lanes", bits_to_attr(context, &layout->lanes)},
                                        {"waves", bits_to_attr(context, &layout->waves)},
                                        {"repeats", coord_to_attr(context, layout->repeats)})));
}

static intptr_t list_length(MlirAttribute list) {
  return !mlirAttributeIsNull(list) && mlirAttributeIsAArray(list)
             ? mlirArrayAttrGetNumElements(list)
             : -1;
}

static bool coord_from_attr(MlirAttribute pair, int *out_at) {
  bool ok = list_length(pair) == 2;
  for (int d = 0; ok && d < 2; d++) {
    int64_t value = ir_as_int(mlirArrayAttrGetElement(pair, d), -1);
    ok = value >= 0 && value < TILE_MAX_EXTENT;
    out_at[d] = (int)value;
  }
  return ok;
}

static bool bits_from_attr(MlirAttribute list, Bits *out_bits) {
  out_bits->count = (int)list_length(list);
  bool ok = out_bits->count >= 0 && out_bits->count <= LAYOUT_MAX_BITS;
  for (int i = 0; ok && i < out_bits->count; i++)
    ok = coord_from_attr(mlirArrayAttrGetElement(list, i), out_bits->basis[i].at);
  return ok;
}

static bool covers_block(const Layout *layout) {
  const Bits *all[] = {&layout->registers, &layout->lanes, &layout->waves};
  uint32_t vectors[3 * LAYOUT_MAX_BITS];
  int count = 0, rows = block_extent(layout, 0), columns = block_extent(layout, 1);
  for (int i = 0; i < COUNT_OF(all); i++)
    for (int j = 0; j < all[i]->count; j++)
      vectors[count++] = (uint32_t)(all[i]->basis[j].at[0] * columns + all[i]->basis[j].at[1]);
  return is_power_of_two(rows) && is_power_of_two(columns) &&
         1 << xor_rank(vectors, count) == rows * columns;
}

bool layout_from_attr(MlirAttribute attribute, Layout *out_layout) {
  MlirAttribute fields = glue_layout_fields(attribute);
  return bits_from_attr(ir_field(fields, "registers"), &out_layout->registers) &&
         bits_from_attr(ir_field(fields, "lanes"), &out_layout->lanes) &&
         bits_from_attr(ir_field(fields, "waves"), &out_layout->waves) &&
         coord_from_attr(ir_field(fields, "repeats"), out_layout->repeats) &&
         covers_block(out_layout);
}

static MlirAttribute encoding_of(MlirValue tile) {
  return mlirRankedTensorTypeGetEncoding(mlirValueGetType(tile));
}

bool has_layout(MlirValue tile) {
  return mlirTypeIsARankedTensor(mlirValueGetType(tile)) && !mlirAttributeIsNull(encoding_of(tile));
}

Layout layout_of(MlirValue tile) {
  Layout layout = {0};
  bool valid = layout_from_attr(encoding_of(tile), &layout);
  assert(valid && "the verifier checks layouts");
  (void)valid;
  return layout;
}

void set_layout(MlirValue tile, const Layout *layout) {
  MlirType element = mlirShapedTypeGetElementType(mlirValueGetType(tile));
  int64_t shape[] = {ir_extent(tile, 0), ir_extent(tile, 1)};
  MlirAttribute encoding = layout_to_attr(mlirValueGetContext(tile), layout);
  mlirValueSetType(tile, mlirRankedTensorTypeGet(2, shape, element, encoding));
}
