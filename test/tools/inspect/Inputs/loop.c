// Two kernels for gfx942. Each trip of the first one's loop has two 32x32x8 products.
#define KERNEL                                                                                     \
  __attribute__((amdgpu_kernel, amdgpu_flat_work_group_size(1, 256), visibility("protected"))) void
#define GLOBAL __attribute__((address_space(1)))

typedef _Float16 Half4 __attribute__((ext_vector_type(4)));
typedef float Float16 __attribute__((ext_vector_type(16)));

static __attribute__((address_space(3), loader_uninitialized)) Half4 staged[2048];

KERNEL product(const GLOBAL Half4 *in, GLOBAL Float16 *out, int steps) {
  int lane = __builtin_amdgcn_workitem_id_x();
  Float16 sum = 0;
#pragma nounroll
  for (int i = 0; i < steps; i++) {
    staged[lane] = in[256 * i + lane];
    __builtin_amdgcn_s_barrier();
    Half4 x = staged[(lane + i) % 2048];
    sum = __builtin_amdgcn_mfma_f32_32x32x8f16(x, x, sum, 0, 0, 0);
    sum = __builtin_amdgcn_mfma_f32_32x32x8f16(x, x, sum, 0, 0, 0);
  }
  out[lane] = sum;
}

KERNEL clear(GLOBAL int *out) { *out = 0; }
