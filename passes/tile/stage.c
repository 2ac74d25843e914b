// gabbro-stage: gives every tile a layout, and routes each operand of a product through LDS.
//
// The atom decides the layouts of the products, and those spread to the epilogue. The operand's
// view decides the layout that it is loaded in. The swizzle is then searched to suit both.
#include "base/util.h"
#include "lib/frontend/graph.h"
#include "lib/ir/query.h"
#include "lib/ir/value_map.h"
#include "lib/layout/derive.h"
#include "lib/view/view.h"
#include "passes/pass.h"

typedef struct {
  Kernel *kernel;
  MlirOperation loop;
  Builder before_loop;
  MlirValue slot;
  int waves, lds_bytes;
  ValueMap buffers; // By operand: a Staged.
} Stager;

typedef struct {
  MlirValue buffer;
  MlirValue *slices; // Null until first used.
} Staged;

// The load at the start of a chain of one-operand maps; null if there is none.
static MlirOperation load_of(MlirValue operand) {
  MlirOperation op = ir_definition(operand);
  while (ir_is(op, "tile.map") && ir_operand_count(op) == 1)
    op = ir_definition(ir_operand(op, 0));
  return ir_is(op, "tile.load") ? op : (MlirOperation){NULL};
}

static OperandPath path_of(const Stager *s, const MmaAtom *atom, MlirValue operand) {
  View view = view_of_op(load_of(operand), NULL);
  int contiguous = view_contiguous_dimension(&view);
  return operand_path(&s->kernel->target, atom, contiguous < 0 ? DIM_K : contiguous);
}

// Gives a tile a layout, and so too every tile that must have the same one.
static void spread_layout(MlirValue tile, const Layout *layout);

static void spread_through_loop(MlirOperation loop, int carried, const Layout *layout) {
  enum { BOUNDS = 3 };
  spread_layout(ir_operand(loop, BOUNDS + carried), layout);
  spread_layout(mlirBlockGetArgument(ir_body(loop), 1 + carried), layout);
  spread_layout(ir_operand(mlirBlockGetTerminator(ir_body(loop)), carried), layout);
  spread_layout(ir_result(loop, carried), layout);
}

static void spread_through_map(MlirOperation map, const Layout *layout) {
  for (int i = 0; i < ir_operand_count(map); i++)
    spread_layout(ir_operand(map, i), layout);
  spread_layout(ir_result(map, 0), layout);
}

static void spread_layout(MlirValue tile, const Layout *layout) {
  if (has_layout(tile))
    return;
  set_layout(tile, layout);
  if (ir_is(ir_definition(tile), "tile.map"))
    spread_through_map(ir_definition(tile), layout);
  for (MlirOpOperand use = mlirValueGetFirstUse(tile); use.ptr;
       use = mlirOpOperandGetNextUse(use)) {
    MlirOperation user = mlirOpOperandGetOwner(use), parent = mlirOperationGetParentOperation(user);
    if (ir_is(user, "tile.map"))
      spread_through_map(user, layout);
    else if (ir_is(user, "scf.yield") && ir_is(parent, "scf.for"))
      spread_through_loop(parent, (int)mlirOpOperandGetOperandNumber(use), layout);
  }
}

static MlirValue allocate(Stager *s, GabbroType type, const Swizzle *swizzle) {
  MlirContext context = s->before_loop.context;
  int slots = s->kernel->config.buffers;
  MlirValue buffer = ir_value(&s->before_loop, "tile.alloc", NO_VALUES,
                              lds_buffer_type(ir_element_type(context, type), slots, swizzle),
                              ATTRS({"offset", ir_i64_attr(context, s->lds_bytes)}));
  s->lds_bytes += slots * swizzle->shape[0] * swizzle->shape[1] * gabbro_type_bits(type) / 8;
  return buffer;
}

// Emits the filling of a new LDS buffer with the operand, which will be read in `read_layout`.
static MlirValue fill_buffer(Stager *s, const MmaAtom *atom, MlirValue operand,
                             const Layout *read_layout) {
  const Target *target = &s->kernel->target;
  MlirOperation load = load_of(operand);
  OperandPath path = path_of(s, atom, operand);
  int bytes = gabbro_type_bits(atom->input) / 8, vector = VECTOR_BYTES / bytes;
  int wave_size = target->family->wave_size;
  bool direct = s->kernel->config.copy == COPY_DIRECT;
  LdsAccess accesses[2];
  SwizzleRequest request = {{(int)ir_extent(operand, 0), (int)ir_extent(operand, 1)},
                            path_lds_contiguous(path),
                            bytes,
                            vector,
                            target->family,
                            accesses,
                            1};
  accesses[0] = lds_read_access(target, read_layout, request.contiguous, vector, bytes);
  Builder b = builder_after(ir_definition(operand));
  if (direct) {
    Swizzle swizzle = swizzle_search(&request);
    MlirValue buffer = allocate(s, atom->input, &swizzle), origin[GABBRO_MAX_RANK];
    View view = view_of_op(load, origin);
    Layout layout = direct_copy_layout(&swizzle, wave_size, s->waves, vector);
    MlirOperation copy =
        view_emit(&b, "tile.copy", VALUES(buffer, s->slot), &view, origin, NO_TYPES);
    ir_set_attr(copy, "layout", layout_to_attr(b.context, &layout));
    return buffer;
  }

  Layout layout =
      copy_layout(request.shape, wave_size, s->waves, ir_element_bytes(ir_result(load, 0)), path);
  MlirValue value = map_convert(&b, "tile", operand, atom->input);
  spread_layout(value, &layout);
  accesses[request.access_count++] = lds_plain_access(&layout, request.contiguous, vector, true);
  request.vector_length =
      max_int(grouping_length(&accesses[0].vectors), grouping_length(&accesses[1].vectors));
  Swizzle swizzle = swizzle_search(&request);
  MlirValue buffer = allocate(s, atom->input, &swizzle);
  ir_op(&b, "tile.write", VALUES(buffer, s->slot, value), NO_TYPES, NO_ATTRS);
  return buffer;
}

static MlirValue read_slice(Stager *s, Builder *b, const MmaAtom *atom, MlirValue operand,
                            const Layout *layout, int slice) {
  const Staged *staged = value_map_get(&s->buffers, operand);
  if (!staged) {
    Staged *fresh = ARENA_NEW(s->kernel->arena, Staged, 1);
    *fresh = (Staged){fill_buffer(s, atom, operand, layout),
                      ARENA_NEW(s->kernel->arena, MlirValue, s->kernel->config.slices)};
    value_map_put(&s->buffers, operand, staged = fresh);
  }
  if (!staged->slices[slice].ptr) {
    int64_t depth = layout_extent(layout, DIM_K);
    MlirType type = ir_tile_type(b->context, ir_extent(operand, DIM_ROWS), depth, atom->input);
    MlirAttribute origin = ir_array_attr(b->context, (int64_t[]){0, slice * depth}, 2);
    staged->slices[slice] =
        ir_value(b, "tile.read", VALUES(staged->buffer, s->slot), type, ATTRS({"origin", origin}));
    set_layout(staged->slices[slice], layout);
  }
  return staged->slices[slice];
}

// Lays the sums out for the launch's first store.
static void aim_at_store(const Stager *s, ProductShape *product) {
  MlirOperation store = ir_first(mlirOperationGetBlock(s->loop), "tile.store");
  product->store_dimension = product->store_length = 1;
  if (mlirOperationIsNull(store))
    return;
  View view = view_of_op(store, NULL);
  product->store_dimension = view_contiguous_dimension(&view) != 0;
  product->store_length = VECTOR_BYTES / ir_element_bytes(view.buffer);
}

static bool stage_product(Stager *s, MlirOperation mma) {
  const Config *config = &s->kernel->config;
  MlirValue operands[] = {ir_operand(mma, 0), ir_operand(mma, 1)};
  const MmaAtom *atom = mma_atom_named(&s->kernel->target, ir_element(operands[0]), config->atom);
  if (!atom || !load_of(operands[0]).ptr || !load_of(operands[1]).ptr)
    return ir_fail(mma, "tile.mma needs operands that are loaded, and that %s can multiply",
                   config->atom);
  ProductShape product = {atom, .shape[AXIS_K] = config->tile[AXIS_K] / config->slices};
  for (int axis = AXIS_M; axis <= AXIS_N; axis++) {
    product.shape[axis] = config->tile[axis] / config->parts[axis];
    product.waves[axis] = config->waves[axis];
    product.paths[axis] = path_of(s, atom, operands[axis]);
    if (ir_extent(operands[axis], DIM_ROWS) != product.shape[axis] ||
        ir_extent(operands[axis], DIM_K) != config->tile[AXIS_K])
      return ir_fail(mma, "tile.mma does not have the configuration's shape");
  }
  aim_at_store(s, &product);
  ProductLayouts layouts = product_layouts(&product);
  spread_layout(ir_operand(mma, 2), &layouts.accumulator);
  spread_layout(ir_result(mma, 0), &layouts.accumulator);

  Builder b = builder_before(mma);
  MlirValue sums = ir_operand(mma, 2);
  bool swapped = product_is_swapped(atom, product.store_dimension);
  for (int slice = 0; slice < config->slices; slice++) {
    MlirValue x = read_slice(s, &b, atom, operands[0], &layouts.operands[0], slice);
    MlirValue y = read_slice(s, &b, atom, operands[1], &layouts.operands[1], slice);
    sums =
        ir_value(&b, "tile.mma", VALUES(x, y, sums), mlirValueGetType(sums),
                 ATTRS({"atom", ir_string_attr(b.context, atom->name)},
                       {"swapped", swapped ? mlirUnitAttrGet(b.context) : mlirAttributeGetNull()}));
  }
  mlirValueReplaceAllUsesOfWith(ir_result(mma, 0), sums);
  mlirOperationDestroy(mma);
  return true;
}

static bool stage_loop(Kernel *kernel, MlirOperation loop) {
  Builder top = builder_before(mlirBlockGetFirstOperation(ir_body(loop)));
  Stager s = {kernel,
              loop,
              builder_before(loop),
              ir_mod(&top, mlirBlockGetArgument(top.block, 0), kernel->config.buffers),
              config_wave_count(&kernel->config),
              .buffers = {kernel->arena}};
  FOR_EACH_OP(op, ir_body(loop)) {
    if (ir_is(op, "tile.mma") && !stage_product(&s, op))
      return false;
  }
  return true;
}

bool stage_pass(Kernel *kernel) { return kernel_for_each_loop(kernel, stage_loop); }
