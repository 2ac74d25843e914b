#include "lib/frontend/attention.h"

#include "base/error.h"
#include "base/util.h"
#include "lib/frontend/graph.h"
#include "lib/frontend/limits.h"
#include "lib/ir/query.h"

#include <inttypes.h>
#include <math.h>

// In the order of the kernel's arguments.
typedef enum {
  Q,
  K,
  V,
  QUANT_BIAS,
  QUANT_SCALE,
  SCALE,
  BIAS,
  CURRENT_SEQ_LEN,
  PREFIX_OFFSET,
  LSE,
  O,
  TENSOR_COUNT
} TensorIndex;

typedef struct {
  const char *name;
  bool exists;
  GabbroType type;
  int rank;
  int64_t shape[3]; // Before any transpose.
  bool transposed;
} Tensor;

static GabbroType float_type(const GabbroAttention *a) {
  return a->type == GABBRO_TYPE_I8 ? GABBRO_TYPE_F16 : a->type;
}

static Tensor tensor_of(const GabbroAttention *a, TensorIndex index) {
  int64_t heads = a->batch * a->num_heads_q, kv_heads = a->batch * a->num_heads_kv;
  int64_t parts = heads * a->split_kv, queries = a->seq_len_q, keys = a->seq_len_k;
  bool quantized = a->type == GABBRO_TYPE_I8;
  GabbroType real = float_type(a);
  const Tensor tensors[TENSOR_COUNT] = {
      [Q] = {"q", true, a->type, 3, {heads, queries, a->head_dim_qk}, a->transpose_q},
      [K] = {"k", true, a->type, 3, {kv_heads, a->head_dim_qk, keys}, a->transpose_k},
      [V] = {"v", true, real, 3, {kv_heads, keys, a->head_dim_v}, a->transpose_v},
      [QUANT_BIAS] = {"quant_bias", quantized, a->type, 3, {1, 1, 1}},
      [QUANT_SCALE] = {"quant_scale", quantized, real, 3, {1, 1, 1}},
      [SCALE] = {"scale", a->has_scale, real, 3, {heads, queries, keys}},
      [BIAS] = {"bias", a->has_bias, real, 3, {heads, queries, keys}},
      [CURRENT_SEQ_LEN] =
          {"current_seq_len", a->has_current_seq_len, GABBRO_TYPE_I32, 1, {a->batch}},
      [PREFIX_OFFSET] = {"prefix_offset", a->has_prefix_offset, GABBRO_TYPE_I32, 1, {a->batch}},
      [LSE] = {"lse", a->return_lse, real, 2, {parts, queries}},
      [O] = {"o", true, real, 3, {parts, queries, a->head_dim_v}, a->transpose_o},
  };
  return tensors[index];
}

static bool check_types(const GabbroAttention *a, GabbroError *error) {
  if (!gabbro_type_name(a->type) || !gabbro_type_name(a->softmax_type))
    return fail(error, "a type of the attention is not a GabbroType");
  if (a->type == GABBRO_TYPE_I32)
    return fail(error, "attention takes f32, f16, bf16 or i8, not i32");
  if (!gabbro_type_is_float(a->softmax_type))
    return fail(error, "--softmax_dtype is %s, but must be f32, f16 or bf16",
                gabbro_type_name(a->softmax_type));
  return isfinite(a->softmax_scale) || fail(error, "--softmax_scale is not a finite f32");
}

static bool check_sizes(const GabbroAttention *a, GabbroError *error) {
  const struct {
    const char *flag;
    int64_t value, most;
  } sizes[] = {
      {"-g", a->batch, MAX_EXTENT},
      {"--num_heads_q", a->num_heads_q, MAX_EXTENT},
      {"--num_heads_kv", a->num_heads_kv, MAX_EXTENT},
      {"--seq_len_q", a->seq_len_q, MAX_EXTENT},
      {"--seq_len_k", a->seq_len_k, MAX_EXTENT},
      {"--head_dim_qk", a->head_dim_qk, MAX_HEAD_SIZE},
      {"--head_dim_v", a->head_dim_v, MAX_HEAD_SIZE},
      {"--split_kv", a->split_kv, MAX_KV_SPLITS},
      {"--sliding_window_size", a->sliding_window_size ? a->sliding_window_size : 1, MAX_EXTENT},
  };
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    if (sizes[i].value == 0)
      return fail(
          error,
          "%s is not set; attention needs --seq_len_q, --seq_len_k, --head_dim_qk and --head_dim_v",
          sizes[i].flag);
    if (sizes[i].value < 0 || sizes[i].value > sizes[i].most)
      return fail(error, "%s is %" PRId64 ", but must be from 1 to %" PRId64, sizes[i].flag,
                  sizes[i].value, sizes[i].most);
  }
  if (a->num_heads_q % a->num_heads_kv != 0)
    return fail(error, "--num_heads_q %" PRId64 " is not divisible by --num_heads_kv %" PRId64,
                a->num_heads_q, a->num_heads_kv);
  if (a->batch * a->num_heads_q > MAX_EXTENT / a->split_kv)
    return fail(error,
                "-g %" PRId64 " times --num_heads_q %" PRId64 " times --split_kv %" PRId64
                " is more than the limit of %" PRId64,
                a->batch, a->num_heads_q, a->split_kv, MAX_EXTENT);
  for (TensorIndex i = 0; i < TENSOR_COUNT; i++) {
    Tensor tensor = tensor_of(a, i);
    if (tensor.exists && !check_tensor(tensor.name, tensor.shape, tensor.rank, tensor.type, error))
      return false;
  }
  return check_intermediate("the scores", tensor_of(a, SCALE).shape, error);
}

static bool check_masks(const GabbroAttention *a, GabbroError *error) {
  if ((unsigned)a->causal > GABBRO_CAUSAL_BOTTOM_RIGHT)
    return fail(error, "the attention's causal mask is not a GabbroCausal");
  if (a->has_prefix_offset && a->causal == GABBRO_CAUSAL_BOTTOM_RIGHT)
    return fail(error,
                "--causal_bottom_right and --prefix_offset both place the diagonal; give one");
  return !a->sliding_window_size || a->has_current_seq_len ||
         fail(error,
              "--sliding_window_size %" PRId64 " needs --current_seq_len, where the window ends",
              a->sliding_window_size);
}

bool attention_complete(const GabbroAttention *given, GabbroAttention *out_attention,
                        GabbroError *error) {
  GabbroAttention a = {0};
  if (!copy_description("GabbroAttention", given, offsetof(GabbroAttention, transpose_q), &a,
                        sizeof a, error))
    return false;
  a.type = a.type ? a.type : GABBRO_TYPE_F32;
  a.softmax_type = a.softmax_type ? a.softmax_type : GABBRO_TYPE_F32;
  a.batch = a.batch ? a.batch : 1;
  a.num_heads_q = a.num_heads_q ? a.num_heads_q : 1;
  a.num_heads_kv = a.num_heads_kv ? a.num_heads_kv : 1;
  a.split_kv = a.split_kv ? a.split_kv : 1;
  a.name = a.name ? a.name : "rock_attention";
  if (a.softmax_scale == 0 && !a.softmax_scale_may_be_zero)
    a.softmax_scale = 1;
  if (a.has_prefix_offset && a.causal == GABBRO_CAUSAL_NONE)
    a.causal = GABBRO_CAUSAL_TOP_LEFT;
  if (!check_types(&a, error) || !check_sizes(&a, error) || !check_masks(&a, error) ||
      !check_kernel_name(a.name, error))
    return false;
  if (a.split_kv > 1 && !a.return_lse)
    return fail(error,
                "--split_kv %" PRId64 " needs --return_lse, by which the caller merges the splits",
                a.split_kv);
  *out_attention = a;
  return true;
}

typedef struct {
  const GabbroAttention *attention;
  Builder b;
  MlirValue buffers[TENSOR_COUNT]; // Null for those that do not exist.
} Graph;

static Graph begin_kernel(const GabbroAttention *attention, MlirModule module) {
  MlirContext context = mlirModuleGetContext(module);
  MlirType types[TENSOR_COUNT];
  const char *names[TENSOR_COUNT];
  TensorIndex indices[TENSOR_COUNT];
  int count = 0;
  for (TensorIndex i = 0; i < TENSOR_COUNT; i++) {
    Tensor t = tensor_of(attention, i);
    if (!t.exists)
      continue;
    types[count] = t.transposed ? graph_matrices_type(context, t.type, t.shape[0], t.shape[1],
                                                      t.shape[2], true)
                                : graph_buffer_type(context, t.type, t.shape, t.rank);
    names[count] = t.name;
    indices[count++] = i;
  }
  Graph g = {attention, graph_kernel(module, attention->name, (Types){types, count}, names)};
  for (int i = 0; i < count; i++)
    g.buffers[indices[i]] = mlirBlockGetArgument(g.b.block, i);
  return g;
}

static MlirValue read_tensor(Graph *g, TensorIndex index) {
  MlirValue tensor = graph_read(&g->b, g->buffers[index], NO_VALUES);
  return graph_transpose_if(&g->b, tensor, tensor_of(g->attention, index).transposed);
}

static MlirValue read_for_each_head(Graph *g, TensorIndex index) {
  int64_t group = g->attention->num_heads_q / g->attention->num_heads_kv;
  return graph_repeat(&g->b, read_tensor(g, index), (int64_t[]){group, 1, 1});
}

static void write_tensor(Graph *g, TensorIndex index, MlirValue value) {
  Tensor tensor = tensor_of(g->attention, index);
  value = map_convert(&g->b, "graph", value, tensor.type);
  graph_write(&g->b, graph_transpose_if(&g->b, value, tensor.transposed), g->buffers[index],
              NO_VALUES);
}

static MlirAttribute f32_attr(MlirContext context, float value) {
  return mlirFloatAttrDoubleGet(context, mlirF32TypeGet(context), value);
}

// `x` combined with `y`, which is first given the type of `x`.
static MlirValue combine(Builder *b, const char *name, MlirValue x, MlirValue y) {
  MlirType type = mlirValueGetType(x);
  return ir_value(b, name, VALUES(x, element_convert(b, y, ir_gabbro_type(type))), type, NO_ATTRS);
}

static bool needs_map(const GabbroAttention *a) {
  return a->type == GABBRO_TYPE_I8 || a->has_scale || a->has_bias ||
         a->softmax_type != GABBRO_TYPE_F32;
}

static MlirValue map_scores(Graph *g, MlirValue products) {
  const GabbroAttention *a = g->attention;
  MlirValue inputs[TENSOR_COUNT] = {products};
  int count = 1;
  for (TensorIndex i = QUANT_BIAS; i <= BIAS; i++) {
    if (!g->buffers[i].ptr)
      continue;
    MlirValue input = read_tensor(g, i);
    inputs[count++] = i < SCALE ? graph_repeat(&g->b, input, tensor_of(a, SCALE).shape) : input;
  }
  Builder body;
  MlirValue scores = graph_map(&g->b, (Values){inputs, count}, GABBRO_TYPE_F32, &body);
  int next = 0;
  MlirValue x = mlirBlockGetArgument(body.block, next++);
  if (a->type == GABBRO_TYPE_I8) {
    x = combine(&body, "arith.subi", x, mlirBlockGetArgument(body.block, next++));
    x = element_convert(&body, x, GABBRO_TYPE_F32);
    x = combine(&body, "arith.mulf", x, mlirBlockGetArgument(body.block, next++));
  }
  if (a->softmax_scale != 1)
    x = combine(&body, "arith.mulf", x,
                ir_value(&body, "arith.constant", NO_VALUES, mlirValueGetType(x),
                         ATTRS({"value", f32_attr(body.context, a->softmax_scale)})));
  if (a->has_scale)
    x = combine(&body, "arith.mulf", x, mlirBlockGetArgument(body.block, next++));
  if (a->has_bias)
    x = combine(&body, "arith.addf", x, mlirBlockGetArgument(body.block, next));
  x = element_convert(&body, x, a->softmax_type);
  graph_yield(&body, element_convert(&body, x, GABBRO_TYPE_F32));
  return scores;
}

static MlirOperation attend(Graph *g, MlirValue scores, MlirValue values, float scale) {
  const GabbroAttention *a = g->attention;
  MlirContext context = g->b.context;
  MlirValue operands[4] = {scores, values};
  int count = 2;
  for (TensorIndex i = CURRENT_SEQ_LEN; i <= PREFIX_OFFSET; i++)
    if (g->buffers[i].ptr)
      operands[count++] = read_tensor(g, i);
  int32_t segments[] = {1, 1, a->has_current_seq_len, a->has_prefix_offset};
  const char *corner = a->causal == GABBRO_CAUSAL_TOP_LEFT ? "top_left" : "bottom_right";
  MlirAttribute none = mlirAttributeGetNull();
  return ir_op(
      &g->b, "graph.attention", (Values){operands, count},
      TYPES(graph_tensor_type(context, GABBRO_TYPE_F32, tensor_of(a, O).shape, 3),
            graph_tensor_type(context, GABBRO_TYPE_F32, tensor_of(a, LSE).shape, 2)),
      ATTRS(
          {"operandSegmentSizes", mlirDenseI32ArrayGet(context, COUNT_OF(segments), segments)},
          {"scale", f32_attr(context, scale)},
          {"causal", a->causal ? ir_string_attr(context, corner) : none},
          {"window", a->sliding_window_size ? ir_i64_attr(context, a->sliding_window_size) : none},
          {"splits", ir_i64_attr(context, a->split_kv)}));
}

void attention_build(const GabbroAttention *attention, MlirModule module) {
  Graph g = begin_kernel(attention, module);
  MlirValue queries = read_tensor(&g, Q);
  MlirValue scores = graph_gemm(&g.b, queries, read_for_each_head(&g, K));
  if (needs_map(attention))
    scores = map_scores(&g, scores);
  MlirOperation op = attend(&g, scores, read_for_each_head(&g, V),
                            needs_map(attention) ? 1 : attention->softmax_scale);
  if (attention->return_lse)
    write_tensor(&g, LSE, ir_result(op, 1));
  write_tensor(&g, O, ir_result(op, 0));
}
