// The kernels of kernels.json, for 64 threads.
#define KERNEL                                                                                     \
  __attribute__((amdgpu_kernel, amdgpu_flat_work_group_size(1, 64), visibility("protected"))) void
#define GLOBAL __attribute__((address_space(1)))

extern __attribute__((address_space(3))) volatile int dynamic_lds[];

static int thread(void) { return __builtin_amdgcn_workitem_id_x(); }
static int element(void) { return 64 * __builtin_amdgcn_workgroup_id_x() + thread(); }

KERNEL accumulate(const GLOBAL int *in, signed char scale, GLOBAL int *sums, int n) {
  if (element() < n)
    sums[element()] += in[element()] * scale;
}

KERNEL reverse(int n, GLOBAL int *out, const GLOBAL int *sums) {
  if (element() < n) {
    dynamic_lds[thread()] = sums[n - 1 - element()];
    out[element()] = dynamic_lds[thread()];
  }
}
