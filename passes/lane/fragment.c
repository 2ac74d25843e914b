#include "base/util.h"
#include "lib/ir/query.h"
#include "lib/layout/derive.h"
#include "passes/lane/amdgpu.h"
#include "passes/lane/lowering.h"

#include <assert.h>

enum { WORD = 4 };

Fragment *fragment_create(Lowering *l, MlirValue tile) {
  Layout layout = layout_of(tile);
  Fragment *fragment = ARENA_NEW(l->arena, Fragment, 1);
  *fragment = (Fragment){mlirShapedTypeGetElementType(mlirValueGetType(tile)),
                         ir_element_bytes(tile), layout_register_count(&layout)};
  fragment->elements = ARENA_NEW(l->arena, Element, fragment->count);
  value_map_put(&l->fragments, tile, fragment);
  return fragment;
}

const Fragment *fragment_of(const Lowering *l, MlirValue tile) {
  const Fragment *fragment = value_map_get(&l->fragments, tile);
  assert(fragment && "a tile is lowered before its uses");
  return fragment;
}

void fragment_set(Fragment *fragment, const Grouping *grouping, int vector, MlirValue value) {
  for (int i = 0; i < grouping_length(grouping); i++)
    fragment->elements[grouping_register(grouping, vector, i)] =
        (Element){value, i * fragment->bytes};
}

MlirType carrier_type(MlirContext context, int bytes) {
  return ir_vector_type(ir_int_type(context, 8 * min_int(bytes, WORD)), max_int(1, bytes / WORD));
}

static int size_of(MlirType type) {
  if (mlirTypeIsAVector(type))
    return (int)mlirShapedTypeGetDimSize(type, 0) * size_of(mlirShapedTypeGetElementType(type));
  return (int)(mlirTypeIsAFloat(type) ? mlirFloatTypeGetWidth(type)
                                      : mlirIntegerTypeGetWidth(type)) /
         8;
}

static MlirValue bitcast(Builder *b, MlirValue value, MlirType type) {
  return ir_cast(b, "llvm.bitcast", value, type);
}

// Item `index` of a piece, seen as a vector of `item`.
static MlirValue extract(Builder *b, MlirValue piece, MlirType item, int index) {
  int count = size_of(mlirValueGetType(piece)) / size_of(item);
  MlirValue items = bitcast(b, piece, ir_vector_type(item, count));
  if (count == 1)
    return items;
  return ir_value(b, "llvm.extractelement", VALUES(items, ir_i32(b, index)), item, NO_ATTRS);
}

// The register that holds an element.
static MlirValue word_around(Builder *b, Element element) {
  MlirType i32 = ir_int_type(b->context, 32);
  int size = size_of(mlirValueGetType(element.piece));
  if (size >= WORD)
    return extract(b, element.piece, i32, element.byte / WORD);
  return ir_cast(b, "arith.extui", bitcast(b, element.piece, carrier_type(b->context, size)), i32);
}

static bool is_run(const Element *elements, int count, int bytes) {
  for (int i = 1; i < count; i++)
    if (elements[i].piece.ptr != elements[0].piece.ptr ||
        elements[i].byte != elements[0].byte + i * bytes)
      return false;
  return elements[0].byte % min_int(count * bytes, WORD) == 0;
}

// Half a word, as a register and the byte at which it starts. Two bytes are joined together with
// their neighbours, so that transposing a 4x4 block of bytes takes eight permutes.
static Element half_word(Lowering *l, const Element *elements, int bytes) {
  Builder *b = &l->b;
  MlirValue low = word_around(b, elements[0]);
  if (is_run(elements, 2 / bytes, bytes))
    return (Element){low, elements[0].byte % WORD};
  int x = elements[0].byte % WORD, y = elements[1].byte % WORD + WORD, odd = x & 1;
  MlirValue high = word_around(b, elements[1]);
  return (Element){l->isa->permute(b, low, high, (int[]){x ^ odd, y ^ odd, x ^ !odd, y ^ !odd}),
                   2 * odd};
}

// Up to a word of elements, as a value of that size.
static MlirValue gather_word(Lowering *l, const Fragment *fragment, const Element *elements,
                             int count) {
  Builder *b = &l->b;
  int bytes = count * fragment->bytes;
  if (is_run(elements, count, fragment->bytes))
    return extract(b, elements[0].piece, carrier_type(b->context, bytes), elements[0].byte / bytes);
  // LLVM packs the results of conversions best when it sees them as a vector.
  MlirValue scalars[WORD];
  bool converted = mlirTypeIsAFloat(fragment->type);
  for (int i = 0; i < count; i++) {
    scalars[i] = elements[i].piece;
    converted &= mlirTypeEqual(mlirValueGetType(scalars[i]), fragment->type);
  }
  if (converted)
    return bitcast(b, emit_vector(b, scalars, count), carrier_type(b->context, bytes));
  Element low = half_word(l, elements, fragment->bytes);
  if (bytes < WORD)
    return extract(b, low.piece, carrier_type(b->context, bytes), low.byte / bytes);
  Element high = half_word(l, elements + count / 2, fragment->bytes);
  return l->isa->permute(b, low.piece, high.piece,
                         (int[]){low.byte, low.byte + 1, WORD + high.byte, WORD + high.byte + 1});
}

static MlirValue gather(Lowering *l, const Fragment *fragment, const Element *elements, int count,
                        MlirType type) {
  Builder *b = &l->b;
  int bytes = count * fragment->bytes;
  if (is_run(elements, count, fragment->bytes) &&
      size_of(mlirValueGetType(elements[0].piece)) == bytes && size_of(type) == bytes)
    return bitcast(b, elements[0].piece, type);
  if (size_of(type) > bytes) {
    bool in_place = is_run(elements, count, fragment->bytes) && elements[0].byte % WORD == 0;
    return word_around(b, in_place ? elements[0]
                                   : (Element){gather_word(l, fragment, elements, count), 0});
  }
  if (count == 1)
    return extract(b, elements[0].piece, type, elements[0].byte / bytes);

  int word_count = max_int(1, bytes / WORD), per_word = count / word_count;
  MlirValue *words = ARENA_NEW(l->arena, MlirValue, word_count);
  for (int i = 0; i < word_count; i++)
    words[i] = gather_word(l, fragment, elements + i * per_word, per_word);
  return bitcast(b, emit_vector(b, words, word_count), type);
}

MlirValue fragment_get(Lowering *l, const Fragment *fragment, const Grouping *grouping, int vector,
                       MlirType type) {
  int count = grouping_length(grouping);
  Element *elements = ARENA_NEW(l->arena, Element, count);
  for (int i = 0; i < count; i++)
    elements[i] = fragment->elements[grouping_register(grouping, vector, i)];
  return gather(l, fragment, elements, count, type);
}

Pieces pieces_of_vectors(Lowering *l, MlirValue tile, Grouping vectors) {
  Layout layout = layout_of(tile);
  int length = grouping_length(&vectors), count = layout_register_count(&layout) / length;
  Pieces pieces = {count, ARENA_NEW(l->arena, int, count),
                   ARENA_NEW(l->arena, CoverPlace, count * length)};
  for (int vector = 0; vector < count; vector++) {
    pieces.lengths[vector] = length;
    for (int i = 0; i < length; i++)
      pieces.places[grouping_register(&vectors, vector, i)] = (CoverPlace){vector, i};
  }
  return pieces;
}

void fragment_set_pieces(Fragment *fragment, const Pieces *pieces, const MlirValue *values) {
  for (int i = 0; i < fragment->count; i++)
    fragment->elements[i] =
        (Element){values[pieces->places[i].load], pieces->places[i].at * fragment->bytes};
}

// A place that no register has takes what lies there beside a neighbour, or else the neighbour.
static void fill_gaps(Element *elements, int count, int bytes) {
  int known = 0;
  while (!elements[known].piece.ptr)
    known++;
  for (int i = 0; i < count; i++) {
    if (elements[i].piece.ptr) {
      known = i;
      continue;
    }
    elements[i] = elements[known];
    int byte = elements[i].byte + (i - known) * bytes;
    if (byte >= 0 && byte < size_of(mlirValueGetType(elements[i].piece)))
      elements[i].byte = byte;
  }
}

bool fragment_get_pieces(Lowering *l, const Fragment *fragment, const Pieces *pieces,
                         const MlirType *types, MlirValue *out_values) {
  Element **elements = ARENA_NEW(l->arena, Element *, pieces->count);
  for (int i = 0; i < pieces->count; i++)
    elements[i] = ARENA_NEW(l->arena, Element, pieces->lengths[i]);
  for (int i = 0; i < fragment->count; i++) {
    Element *place = &elements[pieces->places[i].load][pieces->places[i].at];
    if (place->piece.ptr && !element_equal(*place, fragment->elements[i]))
      return false;
    *place = fragment->elements[i];
  }
  for (int i = 0; i < pieces->count; i++) {
    fill_gaps(elements[i], pieces->lengths[i], fragment->bytes);
    out_values[i] = gather(l, fragment, elements[i], pieces->lengths[i], types[i]);
  }
  return true;
}

const Fragment *fragment_widen(Lowering *l, const Fragment *fragment, Layout *layout,
                               int dimension) {
  int run = 1 << layout_vectors(layout, dimension, VECTOR_BYTES / fragment->bytes).count;
  int lane_bit = bits_find(&layout->lanes, coord_along(dimension, run));
  int register_bit = bits_find(&layout->registers, coord_along(dimension, 2 * run));
  if (register_bit < 0)
    register_bit = bits_find(&layout->registers, coord_along(dimension, 4 * run));
  if (!target_has(l->target, FEATURE_LANE_SWAP) || run * fragment->bytes < WORD ||
      run * fragment->bytes >= VECTOR_BYTES || lane_bit < FIRST_SWAPPABLE_LANE_BIT ||
      register_bit < 0)
    return fragment;

  Fragment *wide = ARENA_NEW(l->arena, Fragment, 1);
  *wide = *fragment;
  wide->elements = ARENA_NEW(l->arena, Element, fragment->count);
  Grouping word = layout_vectors(layout, dimension, WORD / fragment->bytes);
  int partner = 1;
  while (grouping_register(&word, partner, 0) != 1 << register_bit)
    partner *= 2;
  for (int i = 0; i < fragment->count >> word.count; i++) {
    if (i & partner)
      continue;
    MlirValue words[2];
    for (int j = 0; j < 2; j++)
      words[j] = fragment_get(l, fragment, &word, i + j * partner, ir_int_type(l->b.context, 32));
    amdgpu_swap_lanes(&l->b, lane_bit, words);
    for (int j = 0; j < 2; j++)
      fragment_set(wide, &word, i + j * partner, words[j]);
  }
  layout->lanes.basis[lane_bit] = layout->registers.basis[register_bit];
  layout->registers.basis[register_bit] = coord_along(dimension, run);
  return wide;
}
