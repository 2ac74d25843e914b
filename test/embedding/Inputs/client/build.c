#include "graph.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>

static MlirStringRef ref(const char *text) { return mlirStringRefCreateFromCString(text); }

static void add_attribute(MlirOperationState *state, const char *name, MlirAttribute value) {
  MlirIdentifier id = mlirIdentifierGet(mlirAttributeGetContext(value), ref(name));
  MlirNamedAttribute named = mlirNamedAttributeGet(id, value);
  mlirOperationStateAddAttributes(state, 1, &named);
}

static MlirType matrices(MlirContext context, const Graph *g, int64_t rows, int64_t columns,
                         bool transposed) {
  MlirType element = g->element == F32   ? mlirF32TypeGet(context)
                     : g->element == F16 ? mlirF16TypeGet(context)
                                         : mlirFloat8E4M3FNUZTypeGet(context);
  int64_t shape[] = {g->batch, rows, columns};
  int64_t strides[] = {rows * columns, transposed ? 1 : columns, transposed ? rows : 1};
  return rocmlirMIXRShapedTypeGet(3, shape, strides, element);
}

// One with a null type has no result.
static MlirValue append_op(MlirBlock block, MlirLocation location, const char *name,
                           const MlirValue *operands, int count, MlirType type) {
  MlirOperationState state = mlirOperationStateGet(ref(name), location);
  mlirOperationStateAddOperands(&state, count, operands);
  if (type.ptr)
    mlirOperationStateAddResults(&state, 1, &type);
  MlirOperation op = mlirOperationCreate(&state);
  mlirBlockAppendOwnedOperation(block, op);
  return mlirOperationGetNumResults(op) ? mlirOperationGetResult(op, 0) : (MlirValue){NULL};
}

void graph_build(MlirModule module, const void *graph) {
  const Graph *g = graph;
  MlirContext context = mlirModuleGetContext(module);
  MlirLocation at = mlirLocationUnknownGet(context);
  MlirType result = matrices(context, g, g->m, g->n, false), i64 = mlirIntegerTypeGet(context, 64);
  MlirType all[] = {result, matrices(context, g, g->m, g->k, false),
                    matrices(context, g, g->k + g->extra_k, g->n, g->b_is_transposed)};
  int count = g->activation ? 3 : 2;
  const MlirType *inputs = all + 3 - count;
  MlirRegion region = mlirRegionCreate();
  MlirBlock block = mlirBlockCreate(count, inputs, (MlirLocation[]){at, at, at});
  mlirRegionAppendOwnedBlock(region, block);

  MlirOperationState state = mlirOperationStateGet(ref("func.func"), at);
  add_attribute(&state, "function_type",
                mlirTypeAttrGet(mlirFunctionTypeGet(context, count, inputs, 1, &result)));
  add_attribute(&state, "sym_name", mlirStringAttrGet(context, ref(g->name)));
  add_attribute(&state, "rock.kernel", mlirStringAttrGet(context, ref("mixr")));
  add_attribute(&state, "rock.arch", mlirStringAttrGet(context, ref(g->arch)));
  add_attribute(&state, "rock.num_cu", mlirIntegerAttrGet(i64, *g->arch ? 96 : 0));
  add_attribute(&state, "rock.num_chiplets", mlirIntegerAttrGet(i64, *g->arch ? 1 : 0));
  if (g->splits_k)
    add_attribute(&state, "rock.enable_splitk_for_tuning", mlirUnitAttrGet(context));
  mlirOperationStateAddOwnedRegions(&state, 1, &region);
  mlirBlockAppendOwnedOperation(mlirModuleGetBody(module), mlirOperationCreate(&state));

  MlirValue factors[] = {mlirBlockGetArgument(block, count - 2),
                         mlirBlockGetArgument(block, count - 1)};
  MlirValue x = append_op(block, at, "migraphx.dot", factors, 2, result);
  if (g->activation) {
    MlirValue terms[] = {x, mlirBlockGetArgument(block, 0)};
    x = append_op(block, at, "migraphx.add", terms, 2, result);
    x = append_op(block, at, g->activation, &x, 1, result);
  }
  append_op(block, at, "func.return", &x, 1, (MlirType){NULL});
}
