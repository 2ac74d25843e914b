// gemm.c: the flags of `--operation gemm`.
#include "base/error.h"
#include "tools/problem/operation.h"

#include <inttypes.h>

const Option gemm_options[] = {
    {NULL, OPTION_WITNESS, offsetof(GemmFlags, given)},
    {"m", OPTION_INT, offsetof(GemmFlags, m), "M", "Rows of A and C", 1, INT64_MAX},
    {"n", OPTION_INT, offsetof(GemmFlags, n), "N", "Columns of B and C", 1, INT64_MAX},
    {"k", OPTION_INT, offsetof(GemmFlags, k), "K", "Columns of A and rows of B", 1, INT64_MAX},
    {"transA", OPTION_BOOL, offsetof(GemmFlags, transpose_a), NULL, "A is [G,K,M], not [G,M,K]"},
    {"transB", OPTION_BOOL, offsetof(GemmFlags, transpose_b), NULL, "B is [G,N,K], not [G,K,N]"},
    {0},
};

const Option single_gemm_options[] = {
    {NULL, OPTION_WITNESS, offsetof(SingleGemmFlags, given)},
    {"dynamic-m", OPTION_BOOL, offsetof(SingleGemmFlags, dynamic_m), NULL,
     "M is the kernel's last argument, from 1 to the value of -m"},
    {"tf32", OPTION_BOOL, offsetof(SingleGemmFlags, tf32), NULL,
     "Let f32 inputs lose all but 10 bits of their fractions, for faster matrix instructions"},
    {"scaledGemm|transScaleA|transScaleB", OPTION_UNSUPPORTED, .help = "there is no scaled GEMM",
     .accepted = "false"},
    {"quantBlockSize|scale_a_dtype|scale_b_dtype", OPTION_UNSUPPORTED, .value = "VALUE",
     .help = "there is no scaled GEMM"},
    {0},
};

static bool describe(const OperationFlags *flags, GabbroGemm *out_gemm, GabbroError *error) {
  OperandTypes types;
  if (!operation_types(flags, &types, error))
    return false;
  GabbroGemm gemm = {
      .struct_size = sizeof gemm,
      .a_type = types.a,
      .b_type = types.b,
      .c_type = types.c,
      .batch = flags->groups ? flags->groups : 1,
      .m = flags->gemm.m,
      .n = flags->gemm.n,
      .k = flags->gemm.k,
      .transpose_a = flags->gemm.transpose_a,
      .transpose_b = flags->gemm.transpose_b,
      .transpose_c = flags->transpose_c.value,
      .dynamic_m = flags->single_gemm.dynamic_m,
      .name = flags->kernel_name,
      .tf32 = flags->single_gemm.tf32,
  };
  if (flags->built_in_sizes) {
    gemm.batch = 1;
    gemm.m = BUILT_IN_M;
    gemm.n = BUILT_IN_N;
    gemm.k = BUILT_IN_K;
  }
  const char *missing = !gemm.m ? "-m" : !gemm.n ? "-n" : !gemm.k ? "-k" : NULL;
  if (missing)
    return fail(error, "%s is not set; a GEMM needs -m, -n and -k", missing);
  *out_gemm = gemm;
  return true;
}

static bool create(const ProblemFlags *flags, GabbroProblem **out_problem, GabbroError *error) {
  GabbroGemm gemm;
  return describe(&flags->operation, &gemm, error) &&
         gabbro_problem_create_gemm(&gemm, out_problem, error);
}

// rocMLIR's keys have no -transC, run-time M or tf32, so those appear only when they are set.
static bool write_key(const ProblemFlags *flags, char out_key[PROBLEM_KEY_BYTES],
                      GabbroError *error) {
  GabbroGemm gemm;
  if (!describe(&flags->operation, &gemm, error))
    return false;
  bool mixed = gemm.a_type != gemm.b_type;
  snprintf(out_key, PROBLEM_KEY_BYTES,
           "-t %s%s%s -out_datatype %s -transA %s -transB %s%s%s%s -g %" PRId64 " -m %" PRId64
           " -n %" PRId64 " -k %" PRId64,
           gabbro_type_name(gemm.a_type), mixed ? "_" : "",
           mixed ? gabbro_type_name(gemm.b_type) : "", gabbro_type_name(gemm.c_type),
           truth(gemm.transpose_a), truth(gemm.transpose_b),
           gemm.transpose_c ? " -transC true" : "", gemm.dynamic_m ? " -dynamic-m true" : "",
           gemm.tf32 ? " -tf32 true" : "", gemm.batch, gemm.m, gemm.n, gemm.k);
  return true;
}

const Operation gemm_operation = {
    .name = "gemm",
    .flag_sets = FLAGS_GEMM | FLAGS_SINGLE_GEMM | FLAGS_TRANSPOSE_C | FLAGS_EPILOGUE,
    .create = create,
    .write_key = write_key,
    .list_types = (const char *const[]){"f32", "f16", "i8", NULL},
    .list_switches = (const char *const[]){"-transA", "-transB", NULL},
};
