// Kernels whose main loops a reader of the source can name. Each marks it with `s_nop 7`.
#define KERNEL __attribute__((amdgpu_kernel, visibility("protected"))) void
#define LOOP(count) _Pragma("nounroll") for (int i = 0; i < (count); i++)
#define MFMA() __asm__ volatile("v_mfma_f32_16x16x4_f32 v[8:11], v0, v1, 0")
#define FMA() __asm__ volatile("v_fma_f32 v8, v0, v1, v2")
#define MARK() __asm__ volatile("s_nop 7")

// The outer loop holds five matrix instructions, but only two are its own.
KERNEL nested(float *unused, char flag, int n) {
  static __attribute__((address_space(3), loader_uninitialized)) volatile int shared[100];
  shared[n] = flag;
  LOOP(n) {
    MFMA();
    LOOP(n) {
      MARK();
      MFMA();
      MFMA();
      MFMA();
    }
    MFMA();
  }
}

KERNEL vector(int n) {
  LOOP(n) { FMA(); }
  LOOP(n) {
    MARK();
    FMA();
    FMA();
  }
}

// Multiply-adds do not make a main loop in a kernel with a matrix instruction.
KERNEL straight(int n) {
  __asm__ volatile("v_mfma_f32_4x4x1_16b_f32 v[8:11], v0, v1, 0\n"
                   "global_load_dword v0, v[0:1], off\n"
                   "flat_load_dword v0, v[0:1]\n"
                   "buffer_load_dword v0, off, s[0:3], 0\n"
                   "buffer_store_dword v0, off, s[0:3], 0\n"
                   "global_atomic_add v[0:1], v0, off\n"
                   "scratch_load_dword v0, v0, off\n"
                   "ds_read_b32 v0, v0\n"
                   "ds_write_b32 v0, v0\n"
                   "ds_swizzle_b32 v0, v0\n"
                   "s_barrier\n"
                   "buffer_inv sc0");
  LOOP(n) { FMA(); }
}
