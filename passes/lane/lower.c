// gabbro-lower-to-lanes: each launch becomes a function of a gpu.module, which says what one lane
// does, and the kernel becomes a declaration that lists the launches.
#include "base/util.h"
#include "lib/ir/query.h"
#include "passes/graph/signature.h"
#include "passes/lane/amdgpu.h"
#include "passes/pass.h"

#include <mlir-c/Dialect/LLVM.h>
#include <stdio.h>

enum { LOOP_BOUNDS = 3, LDS_ALIGNMENT = 16 };

MlirOperation mark_memory(Lowering *l, MlirOperation op) {
  if (l->mark_count == l->mark_capacity) {
    MlirOperation *old = l->marks;
    l->mark_capacity = 2 * l->mark_capacity + 64;
    l->marks = ARENA_NEW(l->arena, MlirOperation, l->mark_capacity);
    for (int i = 0; i < l->mark_count; i++)
      l->marks[i] = old[i];
  }
  return l->marks[l->mark_count++] = op;
}

void emit_pin(Lowering *l) {
  if (l->mark_count == 1 && ir_is(l->marks[0], "rocdl.sched.barrier") &&
      !ir_next(l->marks[0]).ptr && mlirBlockEqual(mlirOperationGetBlock(l->marks[0]), l->b.block))
    return;
  l->mark_count = 0;
  mark_memory(l, amdgpu_pin(&l->b));
}

static MlirValue scalar(const Lowering *l, MlirValue value) {
  return value_map_lookup(&l->scalars, value);
}

static void lower_splat(Lowering *l, MlirOperation op) {
  Fragment *fragment = fragment_create(l, ir_result(op, 0));
  for (int i = 0; i < fragment->count; i++)
    fragment->elements[i] = (Element){scalar(l, ir_operand(op, 0)), 0};
}

static void lower_map(Lowering *l, MlirOperation op) {
  Fragment *result = fragment_create(l, ir_result(op, 0));
  const Grouping single = {0};
  for (int i = 0; i < result->count; i++) {
    for (int j = 0; j < ir_operand_count(op); j++) {
      const Fragment *input = fragment_of(l, ir_operand(op, j));
      value_map_replace(&l->scalars, mlirBlockGetArgument(ir_body(op), j),
                        fragment_get(l, input, &single, i, input->type));
    }
    FOR_EACH_OP(inner, ir_body(op)) {
      if (ir_is(inner, "tile.yield"))
        fragment_set(result, &single, i, scalar(l, ir_operand(inner, 0)));
      else
        value_map_clone(&l->scalars, &l->b, inner);
    }
  }
}

static void lower_barrier(Lowering *l, MlirOperation op) {
  int64_t waves[2];
  emit_pin(l);
  Builder b = l->b;
  if (ir_as_array(ir_attr(op, "waves"), waves, 2) == 2) {
    MlirValue after_first = ir_less(&b, ir_i32(&b, waves[0] - 1), l->wave);
    MlirValue before_last = ir_less(&b, l->wave, ir_i32(&b, waves[1]));
    b = ir_if(&b, ir_and(&b, after_first, before_last));
  }
  amdgpu_barrier(&b, l->target);
  emit_pin(l);
}

// A tile that a loop carries travels in the pieces that its producer makes, so that nothing is
// copied or waited for at the end of a trip.
typedef struct {
  Grouping vectors;
  MlirType type;
  int first, count; // Among the new loop's values.
} Carriage;

static Carriage carriage_of(Lowering *l, MlirValue yielded, int first) {
  MlirOperation op = ir_definition(yielded);
  Layout layout = layout_of(yielded);
  Carriage carriage = {ir_is(op, "tile.mma")    ? mma_vectors(l, op)
                       : ir_is(op, "tile.load") ? load_vectors(l, op)
                       : ir_is(op, "tile.read") ? read_vectors(l, op)
                                                : (Grouping){0},
                       .first = first};
  int length = grouping_length(&carriage.vectors);
  carriage.count = layout_register_count(&layout) / length;
  carriage.type = ir_is(op, "tile.mma")
                      ? ir_vector_type(ir_element_type(l->b.context, ir_element(yielded)), length)
                      : carrier_type(l->b.context, length * ir_element_bytes(yielded));
  return carriage;
}

static void pack(Lowering *l, const Carriage *carriage, MlirValue tile, MlirValue *values) {
  for (int i = 0; i < carriage->count; i++)
    values[carriage->first + i] =
        fragment_get(l, fragment_of(l, tile), &carriage->vectors, i, carriage->type);
}

// LLVM cuts a carried vector into scalars if it sees it being put together, and then copies them
// all at the end of each trip.
static void hide_assembly(Lowering *l, const Carriage *carriage, MlirValue tile,
                          MlirValue *values) {
  bool splat = ir_is(ir_definition(tile), "tile.splat");
  for (MlirValue *value = values + carriage->first;
       value < values + carriage->first + carriage->count; value++) {
    MlirOperation source = ir_definition(*value);
    if (ir_is(source, "llvm.bitcast"))
      source = ir_definition(ir_operand(source, 0));
    if (splat && value > values + carriage->first)
      *value = value[-1];
    else if (mlirTypeIsAVector(carriage->type) &&
             (ir_is(source, "llvm.insertelement") || ir_is(source, "llvm.mlir.zero")))
      *value = amdgpu_opaque(&l->b, *value, true);
  }
}

static void unpack(Lowering *l, const Carriage *carriage, MlirValue tile, const MlirValue *values) {
  Fragment *fragment = fragment_create(l, tile);
  for (int i = 0; i < carriage->count; i++)
    fragment_set(fragment, &carriage->vectors, i, values[carriage->first + i]);
}

static bool lower_block(Lowering *l, MlirBlock block);

static bool lower_loop(Lowering *l, MlirOperation op) {
  MlirBlock body = ir_body(op);
  MlirOperation yield = mlirBlockGetTerminator(body);
  int tiles = ir_result_count(op), total = 0;
  Carriage *carriages = ARENA_NEW(l->arena, Carriage, tiles);
  for (int i = 0; i < tiles; i++) {
    carriages[i] = carriage_of(l, ir_operand(yield, i), total);
    total += carriages[i].count;
  }
  MlirValue *values = ARENA_NEW(l->arena, MlirValue, total);
  for (int i = 0; i < tiles; i++) {
    pack(l, &carriages[i], ir_operand(op, LOOP_BOUNDS + i), values);
    hide_assembly(l, &carriages[i], ir_operand(op, LOOP_BOUNDS + i), values);
  }
  Loop loop = ir_for(&l->b, scalar(l, ir_operand(op, 0)), scalar(l, ir_operand(op, 1)),
                     scalar(l, ir_operand(op, 2)), (Values){values, total});

  Builder outside = l->b;
  l->b = loop.body;
  value_map_replace(&l->scalars, mlirBlockGetArgument(body, 0), loop.counter);
  for (int i = 0; i < total; i++)
    values[i] = ir_carried(&loop, i);
  for (int i = 0; i < tiles; i++)
    unpack(l, &carriages[i], mlirBlockGetArgument(body, 1 + i), values);
  emit_pin(l);
  bool ok = lower_block(l, body);
  for (int i = 0; ok && i < tiles; i++)
    pack(l, &carriages[i], ir_operand(yield, i), values);
  ir_yield(&l->b, (Values){values, total});

  l->b = outside;
  l->mark_count = 0;
  for (int i = 0; i < total; i++)
    values[i] = ir_result(loop.op, i);
  for (int i = 0; i < tiles; i++)
    unpack(l, &carriages[i], ir_result(op, i), values);
  return ok;
}

static bool check_layout(const Lowering *l, MlirOperation op, MlirValue value) {
  if (!mlirTypeIsARankedTensor(mlirValueGetType(value)))
    return !ir_is(op, "scf.for") || ir_fail(op, "a loop carries tiles alone");
  if (!has_layout(value) || !ir_in_dialect(op, "tile"))
    return (ir_is(op, "scf.for") && has_layout(value)) ||
           ir_fail(op, "%s gives a tile that has no layout, or is not a tile op", ir_name(op));
  return 1 << layout_of(value).lanes.count == l->target->family->wave_size ||
         ir_fail(op, "the layout is not for waves of %d lanes", l->target->family->wave_size);
}

static bool lower_op(Lowering *l, MlirOperation op) {
  for (int i = 0; i < ir_result_count(op); i++)
    if (!check_layout(l, op, ir_result(op, i)))
      return false;
  if (ir_is(op, "scf.for"))
    return lower_loop(l, op);
  if (ir_is(op, "tile.mma"))
    return lower_mma(l, op);
  if (ir_is(op, "tile.copy"))
    return lower_copy(l, op);

  if (ir_in_dialect(op, "arith")) {
    value_map_clone(&l->scalars, &l->b, op);
  } else if (ir_is(op, "tile.splat")) {
    lower_splat(l, op);
  } else if (ir_is(op, "tile.map")) {
    lower_map(l, op);
  } else if (ir_is(op, "tile.load")) {
    lower_load(l, op);
  } else if (ir_is(op, "tile.store")) {
    lower_store(l, op);
  } else if (ir_is(op, "tile.read")) {
    lower_read(l, op);
  } else if (ir_is(op, "tile.write")) {
    lower_write(l, op);
  } else if (ir_is(op, "tile.barrier")) {
    lower_barrier(l, op);
  } else if (ir_is(op, "tile.wait")) {
    emit_pin(l);
    amdgpu_wait(&l->b, l->target, ir_has(op, "lds"), (int)ir_as_int(ir_attr(op, "copies"), -1));
  } else if (ir_is(op, "tile.pin")) {
    emit_pin(l);
    if (ir_has(op, "priority")) {
      amdgpu_priority(&l->b, (int)ir_as_int(ir_attr(op, "priority"), 0));
      emit_pin(l);
    }
  } else if (!ir_is(op, "tile.alloc") && !ir_is(op, "scf.yield")) {
    return ir_fail(op, "%s is not an operation of the tile level", ir_name(op));
  }
  return true;
}

static bool lower_block(Lowering *l, MlirBlock block) {
  FOR_EACH_OP(op, block) {
    if (!lower_op(l, op))
      return false;
  }
  return true;
}

static int64_t lds_bytes_of(MlirOperation launch) {
  int64_t end = 0;
  FOR_EACH_OP(op, ir_body(launch)) {
    if (!ir_is(op, "tile.alloc"))
      continue;
    MlirValue buffer = ir_result(op, 0);
    end = max64(end, ir_as_int(ir_attr(op, "offset"), 0) +
                         ir_extent(buffer, 0) * ir_extent(buffer, 1) * ir_extent(buffer, 2) *
                             ir_element_bytes(buffer));
  }
  return end;
}

static MlirValue declare_lds(Builder *module, Builder *b, const char *kernel, int64_t bytes) {
  MlirContext context = b->context;
  char name[256];
  snprintf(name, sizeof name, "%s.lds", kernel);
  MlirType array = mlirLLVMArrayTypeGet(ir_int_type(context, 8), (unsigned)bytes);
  ir_region_op(module, "llvm.mlir.global", NO_VALUES, NO_TYPES,
               ATTRS({"sym_name", ir_string_attr(context, name)},
                     {"global_type", mlirTypeAttrGet(array)},
                     {"linkage", mlirLLVMLinkageAttrGet(context, MlirLLVMLinkageInternal)},
                     {"addr_space", ir_int_attr(context, 32, SPACE_LDS)},
                     {"alignment", ir_i64_attr(context, LDS_ALIGNMENT)}),
               1);
  return ir_value(b, "llvm.mlir.addressof", NO_VALUES, ir_pointer_type(context, SPACE_LDS),
                  ATTRS({"global_name", mlirFlatSymbolRefAttrGet(context, ir_ref(name))}));
}

// Declares the function, and maps the kernel's arguments to its own.
static MlirOperation declare_function(Lowering *l, Builder *module, MlirOperation kernel,
                                      const char *name) {
  MlirContext context = module->context;
  MlirBlock arguments = ir_body(kernel);
  int count = (int)mlirBlockGetNumArguments(arguments);
  MlirType types[GABBRO_MAX_ARGUMENTS];
  for (int i = 0; i < count; i++) {
    MlirType type = mlirValueGetType(mlirBlockGetArgument(arguments, i));
    types[i] = mlirTypeIsAMemRef(type) ? ir_pointer_type(context, SPACE_GLOBAL) : type;
  }
  MlirType type = mlirLLVMFunctionTypeGet(mlirLLVMVoidTypeGet(context), count, types, false);
  MlirOperation function = ir_region_op(
      module, "llvm.func", NO_VALUES, NO_TYPES,
      ATTRS({"sym_name", ir_string_attr(context, name)}, {"function_type", mlirTypeAttrGet(type)}),
      1);
  l->b = ir_add_block(function, 0, (Types){types, count});
  for (int i = 0; i < count; i++)
    value_map_replace(&l->scalars, mlirBlockGetArgument(arguments, i),
                      mlirBlockGetArgument(l->b.block, i));
  return function;
}

// `out_entry` is the launch's entry in gabbro.launches.
static bool lower_launch(Kernel *kernel, Builder *module, MlirOperation launch, const char *name,
                         MlirAttribute *out_entry) {
  const Family *family = kernel->target.family;
  int64_t lds_bytes = lds_bytes_of(launch);
  if (lds_bytes > family->lds_bytes_per_workgroup)
    return ir_fail(launch, "the launch needs %lld bytes of LDS, but a workgroup of %s has %d",
                   (long long)lds_bytes, kernel->target.chip->name,
                   family->lds_bytes_per_workgroup);
  Lowering l = {.arena = kernel->arena,
                .target = &kernel->target,
                .scalars = {kernel->arena},
                .fragments = {kernel->arena},
                .has_copies = ir_first(ir_body(launch), "tile.copy").ptr};
  int threads = (int)ir_as_int(ir_attr(launch, "waves"), 0) * family->wave_size;
  MlirOperation function = declare_function(&l, module, kernel->function, name);
  amdgpu_mark_kernel(function, l.target, threads, (int)ir_as_int(ir_attr(launch, "registers"), 0));
  value_map_replace(&l.scalars, mlirBlockGetArgument(ir_body(launch), 0), amdgpu_workgroup(&l.b));
  l.thread = amdgpu_thread(&l.b);
  l.wave = amdgpu_first_lane(&l.b, ir_div(&l.b, l.thread, family->wave_size));
  if (lds_bytes > 0)
    l.lds = declare_lds(module, &l.b, name, lds_bytes);
  // If LLVM saw these constants, it would fold them into immediates that do not fit, and then keep
  // a register for each address.
  for (int64_t start = 0; start < lds_bytes; start += LDS_WINDOW_BYTES)
    l.lds_windows[start / LDS_WINDOW_BYTES] =
        start ? amdgpu_opaque(&l.b, ir_i32(&l.b, start), false) : ir_i32(&l.b, 0);
  bool ok = lower_block(&l, ir_body(launch));
  ir_op(&l.b, "llvm.return", NO_VALUES, NO_TYPES, NO_ATTRS);
  ir_erase_unused(l.b.block);

  MlirContext context = module->context;
  *out_entry = ir_dictionary_attr(context, ATTRS({"kernel", ir_string_attr(context, name)},
                                                 {"grid", ir_attr(launch, "grid")},
                                                 {"block", ir_i64_attr(context, threads)}));
  return ok;
}

bool lower_to_lanes_pass(Kernel *kernel) {
  MlirOperation function = kernel->function;
  const char *module_name = kernel_module_name(kernel->arena, function);
  if (!check_signature(function))
    return false;
  if (kernel_module(function).ptr)
    return ir_fail(function, "the name @%s is taken", module_name);
  Builder top = builder_before(function);
  MlirOperation module =
      ir_region_op(&top, "gpu.module", NO_VALUES, NO_TYPES,
                   ATTRS({"sym_name", ir_string_attr(top.context, module_name)}), 1);
  Builder inside = ir_add_block(module, 0, NO_TYPES);

  int count;
  const MlirOperation *ops = ir_list_ops(kernel->arena, ir_body(function), &count);
  MlirAttribute *entries = ARENA_NEW(kernel->arena, MlirAttribute, count);
  for (int i = 0; i < count - 1; i++) {
    char name[240];
    snprintf(name, sizeof name, i ? "%s_%d" : "%s", kernel_name(function), i);
    if (!ir_is(ops[i], "tile.launch"))
      return ir_fail(ops[i], "%s is outside every tile.launch", ir_name(ops[i]));
    if (!lower_launch(kernel, &inside, ops[i], name, &entries[i]))
      return false;
  }
  MlirRegion empty = mlirRegionCreate();
  mlirRegionTakeBody(mlirOperationGetRegion(function, 0), empty);
  mlirRegionDestroy(empty);
  ir_set_attr(function, "sym_visibility", ir_string_attr(top.context, "private"));
  ir_set_attr(function, "gabbro.launches", mlirArrayAttrGet(top.context, count - 1, entries));
  return true;
}
