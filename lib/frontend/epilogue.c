#include "lib/frontend/epilogue.h"

#include "base/error.h"
#include "lib/frontend/elements.h"
#include "lib/frontend/graph.h"
#include "lib/frontend/limits.h"
#include "lib/ir/query.h"

#include <math.h>

bool epilogue_complete(const GabbroEpilogue *given, GabbroType result, GabbroEpilogue *out_epilogue,
                       GabbroError *error) {
  GabbroEpilogue epilogue = {0};
  if (!copy_description("GabbroEpilogue", given, offsetof(GabbroEpilogue, activation), &epilogue,
                        sizeof epilogue, error))
    return false;
  if ((unsigned)epilogue.activation > GABBRO_ACTIVATION_TANH)
    return fail(error, "the epilogue's activation is not a GabbroActivation");
  if (epilogue.activation > GABBRO_ACTIVATION_RELU && !gabbro_type_is_float(result))
    return fail(error, "--activation: a result in %s takes only relu", gabbro_type_name(result));
  *out_epilogue = epilogue;
  return true;
}

int epilogue_arguments(const GabbroEpilogue *epilogue, MlirType bias, MlirType result,
                       MlirType *out_types, const char **out_names) {
  int count = 0;
  if (epilogue->bias)
    out_types[count] = bias, out_names[count++] = "bias";
  if (epilogue->residual)
    out_types[count] = result, out_names[count++] = "residual";
  return count;
}

static MlirValue combine(Builder *b, const char *name, MlirValue x, double y) {
  return element_binary(b, name, x, element_float(b, mlirValueGetType(x), y));
}

static MlirValue gelu(Builder *b, MlirValue x) {
  MlirValue twice = combine(
      b, "arith.addf", element_unary(b, "math.erf", combine(b, "arith.mulf", x, M_SQRT1_2)), 1);
  return element_binary(b, "arith.mulf", combine(b, "arith.mulf", x, 0.5), twice);
}

static MlirValue activate(Builder *b, GabbroActivation activation, MlirValue x) {
  switch (activation) {
  case GABBRO_ACTIVATION_RELU:
    return mlirTypeIsAFloat(mlirValueGetType(x))
               ? combine(b, "arith.maximumf", x, 0)
               : element_binary(b, "arith.maxsi", x, ir_i32(b, 0));
  case GABBRO_ACTIVATION_GELU:
    return gelu(b, x);
  case GABBRO_ACTIVATION_SILU:
    return element_binary(b, "arith.mulf", x, element_sigmoid(b, x));
  case GABBRO_ACTIVATION_SIGMOID:
    return element_sigmoid(b, x);
  case GABBRO_ACTIVATION_TANH:
    return element_unary(b, "math.tanh", x);
  default:
    return x;
  }
}

MlirValue epilogue_apply(Builder *b, const GabbroEpilogue *epilogue, MlirValue sums, Values addends,
                         GabbroType type) {
  if (addends.count == 0 && epilogue->activation == GABBRO_ACTIVATION_NONE)
    return map_convert(b, "graph", sums, type);
  MlirValue inputs[1 + MAX_EPILOGUE_ARGUMENTS] = {sums};
  for (int i = 0; i < addends.count; i++)
    inputs[1 + i] = addends.items[i];
  Builder body;
  MlirValue result = graph_map(b, (Values){inputs, 1 + addends.count}, type, &body);
  bool is_float = gabbro_type_is_float(type);
  GabbroType wide = is_float ? GABBRO_TYPE_F32 : GABBRO_TYPE_I32;
  MlirValue x = element_convert(&body, mlirBlockGetArgument(body.block, 0), wide);
  for (int i = 1; i <= addends.count; i++)
    x = element_binary(&body, is_float ? "arith.addf" : "arith.addi", x,
                       element_convert(&body, mlirBlockGetArgument(body.block, i), wide));
  graph_yield(&body, element_convert(&body, activate(&body, epilogue->activation, x), type));
  return result;
}
