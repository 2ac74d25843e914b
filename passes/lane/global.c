// Loads, stores and copies through views.
#include "base/util.h"
#include "lib/index/analysis.h"
#include "lib/ir/query.h"
#include "lib/layout/derive.h"
#include "passes/graph/signature.h"
#include "passes/lane/access.h"
#include "passes/lane/nvptx.h"

static Pieces pieces_of(Lowering *l, const Access *a) {
  int count = layout_register_count(&a->layout);
  Pieces pieces = {a->cover.count, ARENA_NEW(l->arena, int, a->cover.count),
                   ARENA_NEW(l->arena, CoverPlace, count)};
  for (int i = 0; i < pieces.count; i++)
    pieces.lengths[i] = a->cover.loads[i].length;
  for (int i = 0; i < count; i++) {
    int vector = i >> a->vectors.count, at = i % grouping_length(&a->vectors);
    CoverPlace start = a->cover.places[vector];
    pieces.places[grouping_register(&a->vectors, vector, at)] =
        (CoverPlace){start.load, start.at + at};
  }
  return pieces;
}

Pieces load_pieces(Lowering *l, MlirOperation op) {
  Layout layout = layout_of(ir_result(op, 0));
  if (!ir_has(op, "windows"))
    return pieces_of_vectors(l, ir_result(op, 0), access_vectors(l, op, &layout).vectors);
  Access a = access_instructions(l, op, &layout);
  return pieces_of(l, &a);
}

int store_bytes(Lowering *l, MlirOperation op) {
  Layout layout = layout_of(ir_operand(op, 0));
  Access a = access_vectors(l, op, &layout);
  return a.element_bytes << a.vectors.count;
}

void lower_load(Lowering *l, MlirOperation op) {
  Layout layout = layout_of(ir_result(op, 0));
  Access a = access_instructions(l, op, &layout);
  Addresses addresses = addresses_begin(l, &a);
  MlirValue *values = ARENA_NEW(l->arena, MlirValue, a.cover.count);
  for (int i = 0; i < a.cover.count; i++) {
    MlirType type = carrier_type(l->b.context, access_bytes(&a, i));
    if (a.cover.loads[i].first.never_valid) {
      values[i] = ir_value(&l->b, "llvm.mlir.zero", NO_VALUES, type, NO_ATTRS);
    } else if (addresses.buffer.ptr) {
      BufferAddress address = buffer_address(l, &addresses, i, BUFFER_IMMEDIATE_LIMIT);
      values[i] = ir_result(mark_memory(l, amdgpu_buffer_load(&l->b, address, type)), 0);
    } else {
      values[i] = l->isa->load(&l->b, pointer_address(l, &addresses, i), type);
      mark_memory(l, ir_definition(values[i]));
    }
  }
  Pieces pieces = pieces_of(l, &a);
  fragment_set_pieces(fragment_create(l, ir_result(op, 0)), &pieces, values);
}

void lower_scalar(Lowering *l, MlirOperation op) {
  MlirValue buffer = ir_operand(op, 0);
  int bytes = ir_element_bytes(buffer);
  const Index *offset = index_scale(l->arena, index_of_value(l->arena, ir_operand(op, 1)), bytes);
  PointerAddress address = {
      emit_byte_offset(l, value_map_lookup(&l->scalars, buffer), emit_index(l, offset, 64)),
      .alignment = bytes};
  Fragment one = {mlirValueGetType(ir_result(op, 0)), bytes, 1,
                  &(Element){l->isa->load(&l->b, address, carrier_type(l->b.context, bytes)), 0}};
  value_map_replace(&l->scalars, ir_result(op, 0),
                    fragment_get(l, &one, &(Grouping){0}, 0, one.type));
}

// The instructions by address, so that the stores to one cache line come together.
static const int *store_order(Lowering *l, const Cover *cover) {
  int *order = ARENA_NEW(l->arena, int, cover->count);
  for (int i = 0; i < cover->count; i++) {
    int64_t offset = cover->loads[i].first.offset->constant;
    int j = i;
    for (; j > 0 && cover->loads[order[j - 1]].first.offset->constant > offset; j--)
      order[j] = order[j - 1];
    order[j] = i;
  }
  return order;
}

void lower_store(Lowering *l, MlirOperation op) {
  Layout layout = layout_of(ir_operand(op, 0));
  const Fragment *fragment = fragment_of(l, ir_operand(op, 0));
  View view = view_of_op(op, NULL);
  bool atomic = ir_has(op, "atomic");
  if (!atomic)
    fragment = fragment_widen(l, fragment, &layout, view_nearest_dimension(&view));
  Access a = access_instructions(l, op, &layout);
  Addresses addresses = addresses_begin(l, &a);
  MlirType type = atomic ? fragment->type : carrier_type(l->b.context, access_bytes(&a, 0));
  const int *order = store_order(l, &a.cover);
  for (int next = 0; next < a.cover.count; next++) {
    int i = order[next];
    if (a.cover.loads[i].first.never_valid)
      continue;
    MlirValue value = fragment_get(l, fragment, &a.vectors, i, type);
    if (addresses.buffer.ptr)
      amdgpu_buffer_store(&l->b, l->target,
                          buffer_address(l, &addresses, i, BUFFER_IMMEDIATE_LIMIT), value, atomic);
    else
      l->isa->store(&l->b, pointer_address(l, &addresses, i), value, atomic);
  }
}

// Each lane names its own place in LDS, and gets zeros there if it copies no byte.
static MlirOperation copy_by_pointer(Lowering *l, PointerAddress address, MlirValue lds,
                                     bool ends_group) {
  MlirValue to = ptx_shared_address(&l->b, lds);
  MlirValue skips = ir_constant(&l->b, ir_int_type(l->b.context, 1), 1);
  if (address.valid.ptr)
    skips = ir_xor(&l->b, address.valid, skips);
  return ptx(&l->b, (MlirValue){NULL}, VALUES(to, address.pointer, skips),
             "cp.async.cg.shared.global [$0], [$1], %d%s;%s", VECTOR_BYTES,
             address.valid.ptr ? ", $2" : "", ends_group ? " cp.async.commit_group;" : "");
}

// Every instruction is emitted, even one that fetches nothing, because the waits count them.
bool lower_copy(Lowering *l, MlirOperation op) {
  if (ir_has(op, "bulk"))
    return lower_bulk_copy(l, op);
  Layout layout;
  layout_from_attr(ir_attr(op, "layout"), &layout);
  Access a = access_instructions(l, op, &layout);
  Addresses addresses = addresses_begin(l, &a);
  bool buffered = target_has(l->target, FEATURE_BUFFERS);
  if (!target_has(l->target, FEATURE_DIRECT_TO_LDS) || access_bytes(&a, 0) != VECTOR_BYTES ||
      (buffered && !addresses.buffer.ptr))
    return ir_fail(op, "this tile cannot be loaded directly to LDS");
  require_alignment(a.view.buffer, DIRECT_LOAD_ALIGNMENT);
  Swizzle swizzle = swizzle_of(ir_operand(op, 0));
  MlirValue start = emit_index(l, slot_offset(l, op), 32);
  start = ir_add(&l->b, start,
                 buffered ? ir_scale(&l->b, l->wave, (int64_t)VECTOR_BYTES << layout.lanes.count)
                          : ir_scale(&l->b, l->thread, VECTOR_BYTES));
  bool in_groups = !ir_enclosing(op, "tile.roles").ptr; // A ring has barriers instead.
  for (int i = 0; i < a.cover.count; i++) {
    Coord coord = layout_register(&layout, grouping_register(&a.vectors, i, 0));
    MlirValue offset =
        ir_offset(&l->b, start, (int64_t)swizzle_offset(&swizzle, coord) * a.element_bytes);
    MlirValue lds = emit_byte_offset(l, l->lds, offset);
    mark_memory(l, buffered ? amdgpu_buffer_load_to_lds(&l->b, buffer_address(l, &addresses, i, 1),
                                                        lds, VECTOR_BYTES)
                            : copy_by_pointer(l, pointer_address(l, &addresses, i), lds,
                                              in_groups && i == a.cover.count - 1));
  }
  return true;
}
