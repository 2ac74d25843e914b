#include "passes/graph/signature.h"

#include "base/error.h"
#include "base/plan.h"
#include "base/util.h"
#include "lib/frontend/limits.h"
#include "lib/ir/builder.h"
#include "lib/ir/query.h"
#include "passes/pass.h"

#include <mlir-c/AffineMap.h>
#include <stdio.h>
#include <string.h>

int argument_position(MlirValue argument) { return (int)mlirBlockArgumentGetArgNumber(argument); }

static MlirOperation function_of(MlirValue argument) {
  return mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(argument));
}

static MlirAttribute attr_of(MlirValue argument, const char *name) {
  return ir_argument_attr(function_of(argument), argument_position(argument), name);
}

int64_t size_maximum(MlirValue argument) {
  return ir_as_int(attr_of(argument, "gabbro.maximum"), 0);
}

static bool is_dense_buffer(MlirType type) {
  if (!mlirTypeIsAMemRef(type) || mlirShapedTypeGetRank(type) > GABBRO_MAX_RANK ||
      !ir_gabbro_type(mlirShapedTypeGetElementType(type)))
    return false;
  return mlirAttributeIsNull(mlirMemRefTypeGetMemorySpace(type)) &&
         mlirAttributeIsAAffineMap(mlirMemRefTypeGetLayout(type)) &&
         mlirAffineMapIsIdentity(mlirMemRefTypeGetAffineMap(type));
}

static MlirType signature_of(MlirOperation function) {
  return mlirTypeAttrGetValue(ir_attr(function, "function_type"));
}

bool check_signature(MlirOperation function) {
  GabbroError error;
  MlirType signature = signature_of(function);
  if (!check_kernel_name(kernel_name(function), &error))
    return ir_fail(function, "%s", error.message);
  if (mlirFunctionTypeGetNumResults(signature) != 0 ||
      mlirFunctionTypeGetNumInputs(signature) > GABBRO_MAX_ARGUMENTS)
    return ir_fail(function, "a kernel has no result, and at most %d arguments",
                   GABBRO_MAX_ARGUMENTS);
  MlirBlock body = ir_body(function);
  if (mlirBlockIsNull(body) || !mlirBlockIsNull(mlirBlockGetNextInRegion(body)))
    return ir_fail(function, "a kernel's body is one block");
  for (int i = 0; i < mlirBlockGetNumArguments(body); i++) {
    MlirValue argument = mlirBlockGetArgument(body, i);
    if (ir_gabbro_type(mlirValueGetType(argument)) == GABBRO_TYPE_I32) {
      if (!check_extent("its gabbro.maximum", size_maximum(argument), &error))
        return ir_fail(function, "argument %d is a run-time size: %s", i, error.message);
    } else if (!is_dense_buffer(mlirValueGetType(argument))) {
      return ir_fail(function,
                     "argument %d is neither an i32 size nor a dense memref of f32, f16, bf16, i8 "
                     "or i32 with at most %d dimensions",
                     i, GABBRO_MAX_RANK);
    }
  }
  return true;
}

// The sizes of a graph.read or graph.write follow its buffer.
static int first_size(MlirOperation access) { return ir_is(access, "graph.write") ? 2 : 1; }

static bool check_buffer(MlirOperation function, MlirValue buffer) {
  int position = argument_position(buffer), reads = 0, writes = 0;
  MlirOperation access = {NULL};
  for (MlirOpOperand use = mlirValueGetFirstUse(buffer); use.ptr;
       use = mlirOpOperandGetNextUse(use)) {
    access = mlirOpOperandGetOwner(use);
    reads += ir_is(access, "graph.read");
    writes += ir_is(access, "graph.write");
  }
  if (writes > 1 || (writes && reads))
    return ir_fail(function, "argument %d is written, so it cannot be read or written again",
                   position);
  int64_t shape[GABBRO_MAX_RANK];
  for (int d = 0, size = 0; d < ir_rank(buffer); d++) {
    shape[d] = ir_extent(buffer, d);
    if (shape[d] < 0 && !access.ptr)
      return ir_fail(function, "argument %d is not used, so its run-time size is unknown",
                     position);
    if (shape[d] < 0)
      shape[d] = size_maximum(ir_operand(access, first_size(access) + size++));
  }
  GabbroError error;
  return check_tensor("it", shape, ir_rank(buffer), ir_element(buffer), &error) ||
         ir_fail(function, "argument %d: %s", position, error.message);
}

bool check_arguments(MlirOperation function) {
  MlirBlock body = ir_body(function);
  for (int i = 0; i < mlirBlockGetNumArguments(body); i++) {
    MlirValue argument = mlirBlockGetArgument(body, i);
    if (mlirTypeIsAMemRef(mlirValueGetType(argument)) && !check_buffer(function, argument))
      return false;
  }
  return true;
}

void record_roles(MlirOperation function) {
  MlirContext context = mlirOperationGetContext(function);
  FOR_EACH_OP(op, ir_body(function)) {
    bool writes = ir_is(op, "graph.write");
    if (!writes && !ir_is(op, "graph.read"))
      continue;
    int position = argument_position(ir_operand(op, first_size(op) - 1)), count = 0;
    const char *role = plan_role_name(writes ? GABBRO_ROLE_OUTPUT : GABBRO_ROLE_INPUT);
    ir_set_argument_attr(function, position, "gabbro.role", ir_string_attr(context, role));
    int64_t sizes[GABBRO_MAX_RANK];
    for (int i = first_size(op); i < ir_operand_count(op); i++)
      sizes[count++] = argument_position(ir_operand(op, i));
    if (count > 0)
      ir_set_argument_attr(function, position, "gabbro.sizes",
                           ir_array_attr(context, sizes, count));
  }
}

void require_alignment(MlirValue argument, int bytes) {
  if (bytes >
      max64(ir_element_bytes(argument), ir_as_int(attr_of(argument, "gabbro.alignment"), 0)))
    ir_set_argument_attr(function_of(argument), argument_position(argument), "gabbro.alignment",
                         ir_i64_attr(mlirValueGetContext(argument), bytes));
}

static bool add_argument(MlirOperation function, int position, GabbroPlan *plan,
                         GabbroError *error) {
  char fallback[16];
  snprintf(fallback, sizeof fallback, "arg%d", position);
  MlirType type = mlirFunctionTypeGetInput(signature_of(function), position);
  GabbroArgument argument = {
      ir_as_string(ir_argument_attr(function, position, "gabbro.name"), fallback),
      GABBRO_ROLE_SCALAR, ir_gabbro_type(type)};
  if (!is_dense_buffer(type)) {
    argument.minimum = 1;
    argument.maximum = ir_as_int(ir_argument_attr(function, position, "gabbro.maximum"), 0);
    return plan_add_argument(plan, &argument, error);
  }

  const char *role = ir_as_string(ir_argument_attr(function, position, "gabbro.role"), "");
  argument.role = GABBRO_ROLE_INPUT;
  for (GabbroRole r = GABBRO_ROLE_INPUT; plan_role_name(r); r++)
    if (strcmp(role, plan_role_name(r)) == 0)
      argument.role = r;
  argument.type = ir_gabbro_type(mlirShapedTypeGetElementType(type));
  argument.rank = (int)mlirShapedTypeGetRank(type);
  argument.alignment = (int)ir_as_int(ir_argument_attr(function, position, "gabbro.alignment"), 0);
  int64_t sizes[GABBRO_MAX_RANK];
  int count =
      ir_as_array(ir_argument_attr(function, position, "gabbro.sizes"), sizes, COUNT_OF(sizes));
  for (int d = 0, next = 0; d < argument.rank; d++) {
    int64_t extent = mlirShapedTypeGetDimSize(type, d);
    if (extent < 0 && next >= count)
      return fail(error, "argument %d has no gabbro.sizes for its run-time dimensions", position);
    argument.shape[d] =
        extent < 0 ? (GabbroSize){1, 1, {{(int)sizes[next++], 1}}} : (GabbroSize){extent};
  }
  return plan_add_argument(plan, &argument, error);
}

static bool add_launch(MlirAttribute fields, GabbroPlan *plan, GabbroError *error) {
  int64_t grid[1 + 2 * GABBRO_MAX_SIZE_TERMS];
  int count = ir_as_array(ir_field(fields, "grid"), grid, COUNT_OF(grid));
  if (count % 2 != 1)
    return fail(error, "an entry of gabbro.launches has no grid");
  GabbroLaunch launch = {ir_as_string(ir_field(fields, "kernel"), ""),
                         {grid[0], count / 2},
                         (int)ir_as_int(ir_field(fields, "block"), 0)};
  for (int i = 0; i < count / 2; i++) {
    launch.grid.terms[i].argument = (int)grid[1 + 2 * i];
    launch.grid.terms[i].divisor = grid[2 + 2 * i];
  }
  for (; launch.argument_count < gabbro_plan_argument_count(plan); launch.argument_count++)
    launch.arguments[launch.argument_count] = launch.argument_count;
  return plan_add_launch(plan, &launch, error);
}

bool plan_of_kernel(MlirOperation function, GabbroPlan **out_plan, GabbroError *error) {
  Kernel kernel;
  MlirAttribute launches = ir_attr(function, "gabbro.launches");
  if (!kernel_open(function, NULL, &kernel, error))
    return false;
  if (mlirAttributeIsNull(launches) || !mlirAttributeIsAArray(launches))
    return fail(error, "@%s has not been compiled", kernel_name(function));
  char arch[TARGET_ID_SIZE], config[CONFIG_TEXT_SIZE];
  target_id_format(&kernel.target.id, arch, sizeof arch);
  config_format(&kernel.config, config);
  GabbroPlan *plan;
  if (!plan_create(arch, config, &plan, error))
    return false;
  bool ok = true;
  for (int i = 0; ok && i < mlirFunctionTypeGetNumInputs(signature_of(function)); i++)
    ok = add_argument(function, i, plan, error);
  for (intptr_t i = 0; ok && i < mlirArrayAttrGetNumElements(launches); i++)
    ok = add_launch(mlirArrayAttrGetElement(launches, i), plan, error);
  if (ok)
    *out_plan = plan;
  else
    gabbro_plan_destroy(plan);
  return ok;
}
