// Gives PTX as LLVM prints it. Only the signatures matter: the mock runs nothing.
typedef struct {
  _Alignas(64) char bytes[128];
} TensorMap;

__attribute__((nvptx_kernel)) void product(short *a, float *c, int m, TensorMap a_map,
                                           TensorMap c_map) {}
__attribute__((nvptx_kernel)) void product_end(int m, float *c) { c[m] = 1; }
