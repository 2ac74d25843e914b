// gabbro-serialize: a kernel's gpu.module becomes a gpu.binary that holds its code object.
#include "base/error.h"
#include "lib/backend/codegen.h"
#include "lib/ir/builder.h"
#include "lib/ir/query.h"
#include "passes/graph/signature.h"
#include "passes/pass.h"

#include <mlir-c/Dialect/GPU.h>
#include <stdio.h>
#include <stdlib.h>

enum { FORMAT_ASSEMBLY = 2, FORMAT_BINARY = 3 }; // Of gpu::CompilationTarget.

// Upstream attributes that the C API has no constructor for.
static MlirAttribute parse_attr(MlirContext context, const char *text) {
  return mlirAttributeParseGet(context, ir_ref(text));
}

bool serialize_pass(Kernel *kernel) {
  MlirOperation module = kernel_module(kernel->function);
  if (!ir_is(module, "gpu.module"))
    return ir_fail(kernel->function, "@%s has no gpu.module", kernel_name(kernel->function));
  const PipelineOptions *pipeline = kernel->options;
  CodegenOptions options = {pipeline->opt_level, pipeline->on_llvm, pipeline->on_assembly,
                            pipeline->user};
  Bytes code;
  GabbroError error;
  if (!codegen(module, &kernel->target, &options, &code, &error))
    return ir_fail(module, "%s", error.message);

  Builder b = builder_before(module);
  char target[64];
  bool ptx = kernel->target.family->backend == BACKEND_NVPTX;
  snprintf(target, sizeof target, "#%s.target<chip = \"%s\">", ptx ? "nvvm" : "rocdl",
           kernel->target.chip->name);
  MlirAttribute object = mlirGPUObjectAttrGet(
      b.context, parse_attr(b.context, target), ptx ? FORMAT_ASSEMBLY : FORMAT_BINARY,
      mlirStringRefCreate(code.data, code.size), mlirAttributeGetNull());
  free(code.data);
  ir_op(&b, "gpu.binary", NO_VALUES, NO_TYPES,
        ATTRS({"sym_name", ir_attr(module, "sym_name")},
              {"objects", mlirArrayAttrGet(b.context, 1, &object)},
              {"offloadingHandler", parse_attr(b.context, "#gpu.select_object")}));
  mlirOperationDestroy(module);
  return true;
}

bool pipeline_read_binary(MlirOperation declaration, MlirStringRef *out_code, GabbroPlan **out_plan,
                          GabbroError *error) {
  MlirOperation binary = kernel_module(declaration);
  if (!ir_is(binary, "gpu.binary"))
    return fail(error, "@%s has not been compiled to a gpu.binary", kernel_name(declaration));
  if (!plan_of_kernel(declaration, out_plan, error))
    return false;
  *out_code = mlirGPUObjectAttrGetObject(mlirArrayAttrGetElement(ir_attr(binary, "objects"), 0));
  return true;
}
