#include "lib/frontend/gemm.h"

#include "base/error.h"
#include "base/util.h"
#include "lib/frontend/epilogue.h"
#include "lib/frontend/graph.h"
#include "lib/frontend/limits.h"
#include "lib/frontend/product_types.h"
#include "lib/ir/query.h"

static bool complete_types(GabbroGemm *gemm, GabbroError *error) {
  gemm->a_type = gemm->a_type ? gemm->a_type : GABBRO_TYPE_F32;
  gemm->b_type = gemm->b_type ? gemm->b_type : gemm->a_type;
  if (!product_types_complete("GEMM", gemm->a_type, gemm->b_type, &gemm->c_type, error))
    return false;
  return !gemm->tf32 || gemm->a_type == GABBRO_TYPE_F32 || gemm->b_type == GABBRO_TYPE_F32 ||
         fail(error, "tf32 is for f32 inputs, not for %s", gabbro_type_name(gemm->a_type));
}

bool gemm_complete(const GabbroGemm *given, GabbroGemm *out_gemm, GabbroError *error) {
  GabbroGemm gemm = {0};
  if (!copy_description("GabbroGemm", given, offsetof(GabbroGemm, transpose_a), &gemm, sizeof gemm,
                        error))
    return false;
  gemm.batch = gemm.batch ? gemm.batch : 1;
  gemm.name = gemm.name ? gemm.name : "rock_gemm";
  if (!complete_types(&gemm, error) || !check_kernel_name(gemm.name, error) ||
      !check_extent("g", gemm.batch, error) || !check_extent("m", gemm.m, error) ||
      !check_extent("n", gemm.n, error) || !check_extent("k", gemm.k, error) ||
      !check_tensor("A", (int64_t[]){gemm.batch, gemm.m, gemm.k}, 3, gemm.a_type, error) ||
      !check_tensor("B", (int64_t[]){gemm.batch, gemm.k, gemm.n}, 3, gemm.b_type, error) ||
      !check_tensor("C", (int64_t[]){gemm.batch, gemm.m, gemm.n}, 3, gemm.c_type, error))
    return false;
  *out_gemm = gemm;
  return true;
}

void gemm_build(const GabbroGemm *gemm, const GabbroEpilogue *epilogue, MlirModule module) {
  MlirContext context = mlirModuleGetContext(module);
  int64_t g = gemm->batch, m = gemm->dynamic_m ? mlirShapedTypeGetDynamicSize() : gemm->m;
  MlirType types[3 + MAX_EPILOGUE_ARGUMENTS + 1] = {
      graph_matrices_type(context, gemm->a_type, g, m, gemm->k, gemm->transpose_a),
      graph_matrices_type(context, gemm->b_type, g, gemm->k, gemm->n, gemm->transpose_b),
      graph_matrices_type(context, gemm->c_type, g, m, gemm->n, gemm->transpose_c),
  };
  const char *names[COUNT_OF(types)] = {"a", "b", "c"};
  MlirType bias = graph_matrices_type(context, gemm->c_type, 1, 1, gemm->n, false);
  int buffers = 3 + epilogue_arguments(epilogue, bias, types[2], &types[3], &names[3]);
  types[buffers] = ir_int_type(context, 32);
  names[buffers] = "m";
  Builder b = graph_kernel(module, gemm->name, (Types){types, buffers + gemm->dynamic_m}, names);
  MlirValue m_argument = {NULL};
  if (gemm->dynamic_m) {
    m_argument = mlirBlockGetArgument(b.block, buffers);
    ir_set_argument_attr(mlirBlockGetParentOperation(b.block), buffers, "gabbro.maximum",
                         ir_i64_attr(context, gemm->m));
  }
  Values sizes = {&m_argument, gemm->dynamic_m};

  GabbroType common = product_factor_type(gemm->a_type, gemm->b_type);
  MlirValue x = graph_read(&b, mlirBlockGetArgument(b.block, 0), sizes);
  x = map_convert(&b, "graph", graph_transpose_if(&b, x, gemm->transpose_a), common);
  MlirValue y = graph_read(&b, mlirBlockGetArgument(b.block, 1), NO_VALUES);
  y = map_convert(&b, "graph", graph_transpose_if(&b, y, gemm->transpose_b), common);
  MlirValue product = graph_gemm(&b, x, y);
  if (gemm->tf32)
    ir_set_attr(ir_definition(product), "tf32", mlirUnitAttrGet(context));
  MlirValue addends[MAX_EPILOGUE_ARGUMENTS] = {0};
  if (epilogue->bias)
    addends[0] = graph_repeat(&b, graph_read(&b, mlirBlockGetArgument(b.block, 3), NO_VALUES),
                              (int64_t[]){g, m, 1});
  if (epilogue->residual)
    addends[epilogue->bias] = graph_transpose_if(
        &b, graph_read(&b, mlirBlockGetArgument(b.block, buffers - 1), sizes), gemm->transpose_c);
  product = epilogue_apply(&b, epilogue, product, (Values){addends, buffers - 3}, gemm->c_type);
  graph_write(&b, graph_transpose_if(&b, product, gemm->transpose_c),
              mlirBlockGetArgument(b.block, 2), sizes);
}
