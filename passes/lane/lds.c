// Reads and writes of LDS. A swizzle is linear, so an address is the thread's part XORed with a
// constant. The constant's bits that no thread sets are an immediate.
#include "base/util.h"
#include "lib/index/analysis.h"
#include "lib/ir/query.h"
#include "lib/layout/derive.h"
#include "passes/lane/amdgpu.h"

enum { MAX_BASES = 32 };

typedef struct {
  Swizzle swizzle;
  LdsAccess access;
  int element_bytes, count;
  Coord origin;
  MlirValue thread, slot;
  int thread_mask, start; // The start is the constant part of the slot's offset.
  int base_count, keys[MAX_BASES];
  MlirValue bases[MAX_BASES];
} Addressing;

const Index *slot_offset(Lowering *l, MlirOperation op) {
  MlirValue buffer = ir_operand(op, 0);
  int64_t bytes = ir_extent(buffer, 1) * ir_extent(buffer, 2) * ir_element_bytes(buffer);
  const Index *slot = index_scale(l->arena, index_of_value(l->arena, ir_operand(op, 1)), bytes);
  return index_offset(l->arena, slot, ir_as_int(ir_attr(ir_definition(buffer), "offset"), 0));
}

static Addressing analyse(const Lowering *l, MlirOperation op) {
  bool write = ir_is(op, "tile.write");
  Layout layout = layout_of(write ? ir_operand(op, 2) : ir_result(op, 0));
  Addressing a = {swizzle_of(ir_operand(op, 0)),
                  .element_bytes = ir_element_bytes(ir_operand(op, 0))};
  int contiguous = swizzle_contiguous_dimension(&a.swizzle);
  int limit = min_int(swizzle_vector_length(&a.swizzle), VECTOR_BYTES / a.element_bytes);
  a.access = write ? lds_plain_access(&layout, contiguous, limit, true)
                   : lds_read_access(l->target, &layout, contiguous, limit, a.element_bytes);
  a.count = layout_register_count(&layout) >> a.access.vectors.count;
  int64_t origin[2] = {0, 0};
  ir_as_array(ir_attr(op, "origin"), origin, 2);
  a.origin = (Coord){{(int)origin[0], (int)origin[1]}};
  return a;
}

static Addressing begin(Lowering *l, MlirOperation op) {
  Addressing a = analyse(l, op);
  Coord bases[2 * LAYOUT_MAX_BITS];
  uint32_t images[2 * LAYOUT_MAX_BITS];
  int count = thread_bases(&a.access.addresses, bases);
  for (int i = 0; i < count; i++) {
    images[i] = (uint32_t)(swizzle_offset(&a.swizzle, bases[i]) * a.element_bytes);
    a.thread_mask |= (int)images[i];
  }
  a.thread = emit_thread_xor(l, images, count);
  const Index *slot = slot_offset(l, op);
  a.start = (int)slot->constant;
  a.slot = emit_index(l, index_offset(l->arena, slot, -a.start), 32);
  return a;
}

static MlirValue address_of(Lowering *l, Addressing *a, int vector) {
  Coord coord =
      layout_register(&a->access.addresses, grouping_register(&a->access.vectors, vector, 0));
  for (int d = 0; d < 2; d++)
    coord.at[d] += a->origin.at[d];
  int offset = swizzle_offset(&a->swizzle, coord) * a->element_bytes;
  int overlap = offset & a->thread_mask, rest = a->start + offset - overlap;
  int window = rest / LDS_WINDOW_BYTES, key = overlap * LDS_MAX_WINDOWS + window, i = 0;
  while (i < a->base_count && a->keys[i] != key)
    i++;
  if (i == a->base_count) {
    a->base_count = min_int(i + 1, MAX_BASES);
    i = a->base_count - 1;
    MlirValue within = ir_xor(&l->b, a->thread, ir_i32(&l->b, overlap));
    within = ir_add(&l->b, within, l->lds_windows[window]);
    a->keys[i] = key;
    a->bases[i] = emit_byte_offset(l, l->lds, ir_add(&l->b, within, a->slot));
  }
  rest %= LDS_WINDOW_BYTES;
  return rest == 0 ? a->bases[i] : emit_byte_offset(l, a->bases[i], ir_i32(&l->b, rest));
}

static MlirOperation emit_access(Lowering *l, const Addressing *a, const char *name,
                                 Values operands, Types results) {
  MlirAttribute alignment = ir_i64_attr(l->b.context, a->element_bytes << a->access.vectors.count);
  const TransposeAtom *transpose = a->access.transpose;
  MlirOperation op = ir_op(&l->b, transpose ? transpose->op : name, operands, results,
                           transpose ? NO_ATTRS : ATTRS({"alignment", alignment}));
  if (l->has_copies)
    amdgpu_mark_apart_from_copies(op);
  return op;
}

Grouping read_vectors(Lowering *l, MlirOperation op) { return analyse(l, op).access.vectors; }

void lower_read(Lowering *l, MlirOperation op) {
  Addressing a = begin(l, op);
  Fragment *fragment = fragment_create(l, ir_result(op, 0));
  int length = grouping_length(&a.access.vectors);
  MlirType type = a.access.transpose && a.element_bytes > 1
                      ? ir_vector_type(fragment->type, length)
                      : carrier_type(l->b.context, length * a.element_bytes);
  for (int i = 0; i < a.count; i++) {
    MlirValue address = address_of(l, &a, i);
    MlirOperation read =
        mark_memory(l, emit_access(l, &a, "llvm.load", VALUES(address), TYPES(type)));
    fragment_set(fragment, &a.access.vectors, i, ir_result(read, 0));
  }
}

void lower_write(Lowering *l, MlirOperation op) {
  Addressing a = begin(l, op);
  int bytes = a.element_bytes << a.access.vectors.count;
  MlirType type = carrier_type(l->b.context, bytes);
  for (int i = 0; i < a.count; i++) {
    MlirValue value =
        fragment_get(l, fragment_of(l, ir_operand(op, 2)), &a.access.vectors, i, type);
    MlirValue address = address_of(l, &a, i);
    MlirOperation write = emit_access(l, &a, "llvm.store", VALUES(value, address), NO_TYPES);
    if (bytes == VECTOR_BYTES || i % 2 == 1) // Narrow writes stay in pairs, which LLVM joins.
      mark_memory(l, write);
  }
}
