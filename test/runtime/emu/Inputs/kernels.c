// Whole kernels for clang to compile: LDS and barriers, scratch, flat addresses and the launch ABI.
#define KERNEL __attribute__((amdgpu_kernel, visibility("protected"))) void
#define SHARED __attribute__((address_space(3), loader_uninitialized))

enum { TILE = 16 };

static void synchronize(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// C = A x B on blocks of 16 x 16 threads.
KERNEL gemm(const _Float16 *a, const _Float16 *b, float *c, int m, int n, int k) {
  static SHARED _Float16 a_tile[TILE][TILE], b_tile[TILE][TILE];
  int x = __builtin_amdgcn_workitem_id_x(), y = __builtin_amdgcn_workitem_id_y();
  int row = __builtin_amdgcn_workgroup_id_y() * TILE + y;
  int column = __builtin_amdgcn_workgroup_id_x() * TILE + x;
  float sum = 0;
  for (int start = 0; start < k; start += TILE) {
    a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
    b_tile[y][x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
    synchronize();
    for (int i = 0; i < TILE; i++)
      sum += (float)a_tile[y][i] * (float)b_tile[i][x];
    synchronize();
  }
  if (row < m && column < n)
    c[row * n + column] = sum;
}

// Each thread sorts 24 values in a private array, with loops whose lengths differ by lane.
KERNEL sort(int *values) {
  enum { COUNT = 24 };
  volatile int own[COUNT];
  values += __builtin_amdgcn_workitem_id_x() * COUNT;
#pragma nounroll
  for (int i = 0; i < COUNT; i++) {
    int at = i;
    for (; at > 0 && own[at - 1] > values[i]; at--)
      own[at] = own[at - 1];
    own[at] = values[i];
  }
  for (int i = 0; i < COUNT; i++)
    values[i] = own[i];
}

// One flat load whose lanes lead to LDS, scratch, a constant table and global memory.
KERNEL flat(int *values) {
  static SHARED int shared[64];
  static const int primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
  int i = __builtin_amdgcn_workitem_id_x(), own = 2000 + i;
  shared[i] = 1000 + i;
  const int *volatile places[] = {(int *)&shared[i], &own, &primes[i / 8], &values[i]};
  values[i] = *places[i % 4] + 1;
}

// Every thread writes its six ids at its place in the grid.
KERNEL ids(int (*out)[6]) {
  const int own[6] = {__builtin_amdgcn_workgroup_id_z(), __builtin_amdgcn_workgroup_id_y(),
                      __builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workitem_id_z(),
                      __builtin_amdgcn_workitem_id_y(),  __builtin_amdgcn_workitem_id_x()};
  const int sizes[6] = {0,
                        __builtin_amdgcn_grid_size_y() / __builtin_amdgcn_workgroup_size_y(),
                        __builtin_amdgcn_grid_size_x() / __builtin_amdgcn_workgroup_size_x(),
                        __builtin_amdgcn_workgroup_size_z(),
                        __builtin_amdgcn_workgroup_size_y(),
                        __builtin_amdgcn_workgroup_size_x()};
  int place = 0;
  for (int i = 0; i < 6; i++)
    place = place * sizes[i] + own[i];
  for (int i = 0; i < 6; i++)
    out[place][i] = own[i];
}
