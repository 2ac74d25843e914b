// Loads, stores and copies through views.
//
// An address splits into a base for the wave, which goes in a buffer descriptor and may be anywhere
// in a 64-bit space; an offset for the lane, which does not change from step to step; and what
// differs from one instruction to the next, which is an immediate or a scalar. A mask is an offset
// out of the buffer's range. A target without buffers, and a tile that spans 2 GiB by itself, take
// pointers and predicates instead.
#include "base/util.h"
#include "lib/index/analysis.h"
#include "lib/ir/query.h"
#include "lib/layout/derive.h"
#include "lib/view/view.h"
#include "passes/graph/signature.h"
#include "passes/lane/amdgpu.h"
#include "passes/lane/lowering.h"
#include "passes/lane/nvptx.h"

// The instructions of one operation.
typedef struct {
  View view;
  Layout layout;
  const Index *operands[2 * GABBRO_MAX_RANK]; // Of the tile's first element.
  Grouping vectors;
  int element_bytes, count;
  ViewElement *elements; // The first of each instruction, with its offset in bytes.
  const Index *base;     // NULL if a buffer cannot reach them all.
  int64_t lane_bias;     // Moved from the scalar part of each offset to the lanes'.
  MlirValue buffer;
  const Index *last_lanes; // Instructions in a row mostly share their lane offset.
  MlirValue last_lanes_value;
} Access;

static void place(Lowering *l, const Access *a, const Index *const coordinates[2],
                  const Index **out_operands) {
  for (int i = 0; i < a->view.rank + a->view.symbol_count; i++) {
    int d = i - (a->view.rank - 2);
    out_operands[i] =
        d == 0 || d == 1 ? index_add(l->arena, a->operands[i], coordinates[d]) : a->operands[i];
  }
}

static bool runs_are_whole(Lowering *l, const Access *a, int dimension, int length) {
  const Index *coordinates[2], *starts[2 * GABBRO_MAX_RANK];
  for (int d = 0; d < 2; d++)
    coordinates[d] =
        index_variable(l->arena, (MlirValue){NULL}, (Range){0, layout_extent(&a->layout, d) - 1},
                       d == dimension ? length : 1, false);
  place(l, a, coordinates, starts);
  return view_has_runs(l->arena, &a->view, starts, dimension, length,
                       !target_has(l->target, FEATURE_BUFFERS));
}

static Access analyse(Lowering *l, MlirOperation op, const Layout *layout) {
  MlirValue origin[GABBRO_MAX_RANK];
  Access a = {view_of_op(op, origin), *layout};
  for (int i = 0; i < a.view.rank + a.view.symbol_count; i++)
    a.operands[i] =
        index_of_value(l->arena, i < a.view.rank ? origin[i] : a.view.symbols[i - a.view.rank]);
  a.element_bytes = ir_element_bytes(a.view.buffer);
  for (int d = 0; d < 2 && !ir_has(op, "atomic"); d++) {
    Grouping vectors = layout_vectors(layout, d, VECTOR_BYTES / a.element_bytes);
    while (vectors.count > a.vectors.count && !runs_are_whole(l, &a, d, grouping_length(&vectors)))
      vectors.count--;
    if (vectors.count > a.vectors.count)
      a.vectors = vectors;
  }
  a.count = layout_register_count(layout) >> a.vectors.count;
  return a;
}

static int vector_bytes(const Access *a) { return a->element_bytes << a->vectors.count; }

// Emits the thread's coordinates, and finds each instruction's first element from them. Where a
// register's bits overlap the thread's, their XOR is a variable of its own.
static void locate_elements(Lowering *l, Access *a) {
  Coord bases[2 * LAYOUT_MAX_BITS];
  int base_count = thread_bases(&a->layout, bases), masks[2];
  MlirValue threads[2];
  const Index **variables[2];
  for (int d = 0; d < 2; d++) {
    uint32_t images[2 * LAYOUT_MAX_BITS];
    for (int i = 0; i < base_count; i++)
      images[i] = (uint32_t)bases[i].at[d];
    threads[d] = emit_thread_xor(l, images, base_count);
    masks[d] = layout_thread_mask(&a->layout, d);
    variables[d] = ARENA_NEW(l->arena, const Index *, masks[d] + 1);
  }
  a->elements = ARENA_NEW(l->arena, ViewElement, a->count);
  for (int i = 0; i < a->count; i++) {
    Coord coord = layout_register(&a->layout, grouping_register(&a->vectors, i, 0));
    const Index *coordinates[2];
    for (int d = 0; d < 2; d++) {
      int overlap = coord.at[d] & masks[d];
      if (!variables[d][overlap])
        variables[d][overlap] =
            index_variable(l->arena, ir_xor(&l->b, threads[d], ir_i32(&l->b, overlap)),
                           (Range){0, masks[d]}, masks[d] & -masks[d], true);
      coordinates[d] = index_offset(l->arena, variables[d][overlap], coord.at[d] - overlap);
    }
    const Index *operands[2 * GABBRO_MAX_RANK];
    place(l, a, coordinates, operands);
    a->elements[i] = view_element(l->arena, &a->view, operands);
    a->elements[i].offset = index_scale(l->arena, a->elements[i].offset, a->element_bytes);
  }
}

static const Index *scalar_part(Lowering *l, const Index *offset) {
  return index_offset(l->arena, index_part(l->arena, offset, false), offset->constant);
}

// Sets the base if a buffer can reach every element from it. A buffer's offsets are unsigned, so
// the base lies as far before the first element as the lanes' offsets and the others can go back.
static void place_buffer(Lowering *l, Access *a) {
  const Index *first = scalar_part(l, a->elements[0].offset);
  int64_t lane_low = 0, rest_low = 0, high = 0;
  for (int i = 0; i < a->count; i++) {
    const Index *offset = a->elements[i].offset;
    Range lanes = index_range(index_part(l->arena, offset, true));
    Range rest = index_range(index_sub(l->arena, scalar_part(l, offset), first));
    lane_low = min64(lane_low, lanes.low);
    rest_low = min64(rest_low, rest.low);
    high = max64(high, lanes.high + rest.high);
  }
  if (high > BUFFER_BYTES - vector_bytes(a) + lane_low + rest_low)
    return;
  a->lane_bias = -lane_low;
  a->base = index_offset(l->arena, first, lane_low + rest_low);
}

static int find_condition(const ViewElement *element, const Index *condition) {
  int i = element->condition_count - 1;
  while (i >= 0 && !index_equal(element->conditions[i], condition))
    i--;
  return i;
}

// Takes out the conditions that hold or fail for the whole wave and every instruction alike.
static MlirValue take_common_conditions(Lowering *l, Access *a) {
  ViewElement common = {0}, first = a->elements[0];
  for (int c = 0; c < first.condition_count; c++) {
    const Index *condition = first.conditions[c];
    bool shared = !index_is_per_lane(condition);
    for (int i = 0; shared && i < a->count; i++)
      shared = find_condition(&a->elements[i], condition) >= 0;
    for (int i = 0; shared && i < a->count; i++) {
      ViewElement *element = &a->elements[i];
      int at = find_condition(element, condition);
      element->conditions[at] = element->conditions[--element->condition_count];
    }
    if (shared)
      common.conditions[common.condition_count++] = condition;
  }
  return emit_conditions(l, common.conditions, common.condition_count);
}

static MlirValue pointer_to(Lowering *l, const Access *a, const Index *offset) {
  return emit_byte_offset(l, value_map_lookup(&l->scalars, a->view.buffer),
                          emit_index(l, offset, 64));
}

static Access begin(Lowering *l, MlirOperation op, const Layout *layout) {
  Access a = analyse(l, op, layout);
  locate_elements(l, &a);
  if (target_has(l->target, FEATURE_BUFFERS))
    place_buffer(l, &a);
  else
    require_alignment(a.view.buffer, vector_bytes(&a));
  if (a.base) {
    MlirValue valid = take_common_conditions(l, &a);
    a.buffer = amdgpu_buffer(&l->b, l->target, pointer_to(l, &a, a.base), valid);
  }
  return a;
}

static PointerAddress pointer_address(Lowering *l, Access *a, int i) {
  const ViewElement *element = &a->elements[i];
  const Index *varying = index_offset(l->arena, element->offset, -element->offset->constant);
  if (!a->last_lanes || !index_equal(a->last_lanes, varying)) {
    MlirValue lanes = pointer_to(l, a, index_part(l->arena, varying, true));
    a->last_lanes = varying;
    a->last_lanes_value =
        emit_byte_offset(l, lanes, emit_index(l, index_part(l->arena, varying, false), 64));
  }
  PointerAddress address = {
      emit_byte_offset(l, a->last_lanes_value, ir_i64(&l->b, element->offset->constant)),
      .alignment = a->element_bytes};
  address.valid = element->never_valid
                      ? ir_constant(&l->b, ir_int_type(l->b.context, 1), 0)
                      : emit_conditions(l, element->conditions, element->condition_count);
  return address;
}

// `immediate_limit` is 1 where the instruction's immediate would mean something else too.
static BufferAddress buffer_address(Lowering *l, Access *a, int i, int immediate_limit) {
  const ViewElement *element = &a->elements[i];
  const Index *lanes =
      index_offset(l->arena, index_part(l->arena, element->offset, true), a->lane_bias);
  const Index *rest = index_sub(l->arena, index_sub(l->arena, element->offset, lanes), a->base);
  if (!a->last_lanes || !index_equal(a->last_lanes, lanes)) {
    a->last_lanes = lanes;
    a->last_lanes_value = emit_index(l, lanes, 32);
    // LLVM would move the bias to the immediate, and leave a negative offset in the register.
    if (a->lane_bias != 0)
      a->last_lanes_value = l->isa->opaque(&l->b, a->last_lanes_value, true);
  }
  MlirValue lane_offset = a->last_lanes_value;
  if (element->never_valid) {
    lane_offset = ir_i32(&l->b, BUFFER_MASKED);
  } else if (element->condition_count > 0) {
    MlirValue valid = emit_conditions(l, element->conditions, element->condition_count);
    lane_offset = ir_select(&l->b, valid, lane_offset, ir_i32(&l->b, BUFFER_MASKED));
  } else if (rest->constant > 0 && index_range(index_part(l->arena, rest, false)).low >= 0) {
    int64_t immediate = rest->constant % immediate_limit;
    lane_offset = ir_offset(&l->b, lane_offset, immediate);
    rest = index_offset(l->arena, rest, -immediate);
  }
  return (BufferAddress){a->buffer, lane_offset, emit_index(l, rest, 32)};
}

Grouping load_vectors(Lowering *l, MlirOperation op) {
  Layout layout = layout_of(ir_result(op, 0));
  return analyse(l, op, &layout).vectors;
}

int store_bytes(Lowering *l, MlirOperation op) {
  Layout layout = layout_of(ir_operand(op, 0));
  Access a = analyse(l, op, &layout);
  return vector_bytes(&a);
}

void lower_load(Lowering *l, MlirOperation op) {
  Layout layout = layout_of(ir_result(op, 0));
  Access a = begin(l, op, &layout);
  Fragment *fragment = fragment_create(l, ir_result(op, 0));
  MlirType type = carrier_type(l->b.context, vector_bytes(&a));
  for (int i = 0; i < a.count; i++) {
    MlirValue value;
    if (a.elements[i].never_valid) {
      value = ir_value(&l->b, "llvm.mlir.zero", NO_VALUES, type, NO_ATTRS);
    } else if (a.base) {
      BufferAddress address = buffer_address(l, &a, i, BUFFER_IMMEDIATE_LIMIT);
      value = ir_result(mark_memory(l, amdgpu_buffer_load(&l->b, address, type)), 0);
    } else {
      value = l->isa->load(&l->b, pointer_address(l, &a, i), type);
      mark_memory(l, ir_definition(value));
    }
    fragment_set(fragment, &a.vectors, i, value);
  }
}

// The instructions by address, so that the stores to one cache line come together.
static const int *store_order(Lowering *l, const Access *a) {
  int *order = ARENA_NEW(l->arena, int, a->count);
  for (int i = 0; i < a->count; i++) {
    int j = i;
    for (; j > 0 && a->elements[order[j - 1]].offset->constant > a->elements[i].offset->constant;
         j--)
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
    fragment = fragment_widen(l, fragment, &layout, view_contiguous_dimension(&view) != 0);
  Access a = begin(l, op, &layout);
  MlirType type = atomic ? fragment->type : carrier_type(l->b.context, vector_bytes(&a));
  const int *order = store_order(l, &a);
  for (int next = 0; next < a.count; next++) {
    int i = order[next];
    if (a.elements[i].never_valid)
      continue;
    MlirValue value = fragment_get(l, fragment, &a.vectors, i, type);
    if (a.base)
      amdgpu_buffer_store(&l->b, l->target, buffer_address(l, &a, i, BUFFER_IMMEDIATE_LIMIT), value,
                          atomic);
    else
      l->isa->store(&l->b, pointer_address(l, &a, i), value, atomic);
  }
}

// Each lane names its own place in LDS, and gets zeros there if it copies no byte.
static MlirOperation copy_by_pointer(Lowering *l, Access *a, int i, MlirValue lds) {
  PointerAddress address = pointer_address(l, a, i);
  MlirValue to = ptx_shared_address(&l->b, lds), bytes = ir_i32(&l->b, VECTOR_BYTES);
  if (address.valid.ptr)
    bytes = ir_select(&l->b, address.valid, bytes, ir_i32(&l->b, 0));
  return ptx(&l->b, (MlirValue){NULL}, VALUES(to, address.pointer, bytes),
             "cp.async.cg.shared.global [$0], [$1], %d%s;%s", VECTOR_BYTES,
             address.valid.ptr ? ", $2" : "", i == a->count - 1 ? " cp.async.commit_group;" : "");
}

// Every instruction is emitted, even one that fetches nothing, because the waits count them.
bool lower_copy(Lowering *l, MlirOperation op) {
  if (ir_has(op, "bulk"))
    return lower_bulk_copy(l, op);
  Layout layout;
  layout_from_attr(ir_attr(op, "layout"), &layout);
  Access a = begin(l, op, &layout);
  if (!target_has(l->target, FEATURE_DIRECT_TO_LDS) || vector_bytes(&a) != VECTOR_BYTES ||
      (!a.base && target_has(l->target, FEATURE_BUFFERS)))
    return ir_fail(op, "this tile cannot be loaded directly to LDS");
  require_alignment(a.view.buffer, DIRECT_LOAD_ALIGNMENT);
  Swizzle swizzle = swizzle_of(ir_operand(op, 0));
  MlirValue start = emit_index(l, slot_offset(l, op), 32);
  start = ir_add(&l->b, start,
                 a.base ? ir_scale(&l->b, l->wave, (int64_t)VECTOR_BYTES << layout.lanes.count)
                        : ir_scale(&l->b, l->thread, VECTOR_BYTES));
  for (int i = 0; i < a.count; i++) {
    Coord coord = layout_register(&layout, grouping_register(&a.vectors, i, 0));
    MlirValue offset =
        ir_offset(&l->b, start, (int64_t)swizzle_offset(&swizzle, coord) * a.element_bytes);
    MlirValue lds = emit_byte_offset(l, l->lds, offset);
    mark_memory(
        l, a.base ? amdgpu_buffer_load_to_lds(&l->b, buffer_address(l, &a, i, 1), lds, VECTOR_BYTES)
                  : copy_by_pointer(l, &a, i, lds));
  }
  return true;
}
