// What a compiled module tells its launcher.
#include "passes/pipeline.h"
#include "passes/rocmlir/contract.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <mlir-c/Dialect/MIGraphX.h>
#include <mlir-c/Dialect/Rock.h>
#include <string.h>

// NULL unless the module has been compiled, and can be launched as the contract says.
static GabbroPlan *read_binary(MlirModule module, MlirStringRef *out_code) {
  MlirOperation kernel = contract_kernel(module);
  GabbroPlan *plan = NULL;
  GabbroError error;
  if (kernel.ptr && pipeline_read_binary(kernel, out_code, &plan, &error) &&
      contract_check_plan(plan, &error))
    return plan;
  gabbro_plan_destroy(plan);
  return NULL;
}

bool mlirGetBinary(MlirModule module, size_t *size, char *bin) {
  MlirStringRef code;
  GabbroPlan *plan = read_binary(module, &code);
  if (!plan)
    return false;
  gabbro_plan_destroy(plan);
  if (size)
    *size = code.length;
  if (bin)
    memcpy(bin, code.data, code.length);
  return true;
}

void mlirGetKernelAttrs(MlirModule module, uint32_t *attrs) {
  MlirStringRef code;
  GabbroPlan *plan = read_binary(module, &code);
  const GabbroLaunch *launch = plan ? gabbro_plan_launch(plan, 0) : NULL;
  attrs[0] = launch ? (uint32_t)launch->block : 0;
  attrs[1] = launch ? (uint32_t)gabbro_size_value(&launch->grid, NULL) : 0;
  attrs[2] = launch ? 1 : 0; // AMD kernels have no clusters.
  gabbro_plan_destroy(plan);
}

// Writes the first `length` prefills, and counts all.
static size_t list_prefills(MlirModule module, size_t *indices, MlirAttribute *values,
                            size_t length) {
  MlirStringRef code;
  GabbroPlan *plan = read_binary(module, &code);
  size_t count = 0;
  for (int i = 0; plan && i < gabbro_plan_argument_count(plan); i++) {
    const GabbroArgument *argument = gabbro_plan_argument(plan, i);
    if (argument->has_prefill && count < length) {
      MlirContext context = mlirModuleGetContext(module);
      indices[count] = (size_t)i;
      values[count] = mlirFloatAttrDoubleGet(context, mlirF32TypeGet(context), argument->prefill);
    }
    count += argument->has_prefill;
  }
  gabbro_plan_destroy(plan);
  return count;
}

size_t mlirGetNumPrefillArgs(MlirModule module) { return list_prefills(module, NULL, NULL, 0); }

void mlirGetPrefillArgsInfo(MlirModule module, size_t *indices, MlirAttribute *values,
                            size_t length) {
  list_prefills(module, indices, values, length);
}
