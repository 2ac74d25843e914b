#include "passes/problem.h"

#include "base/error.h"
#include "lib/frontend/conv.h"
#include "lib/frontend/gemm.h"
#include "lib/frontend/kernel_options.h"
#include "lib/ir/context.h"
#include "lib/ir/query.h"

#include <stdlib.h>
#include <string.h>

// A problem holds no IR, so that threads can build it in contexts of their own.
struct GabbroProblem {
  char *name; // Of the kernel, or of the source text.
  char *text; // NULL for a GEMM or a convolution.
  size_t size;
  GabbroGemm gemm;
  Conv conv; // Of rank 0 unless the problem is one.
};

static bool create(const char *name, const char *text, size_t size, GabbroProblem **out_problem,
                   GabbroError *error) {
  GabbroProblem *problem = calloc(1, sizeof *problem);
  if (problem) {
    problem->name = strdup(name);
    problem->text = text ? strndup(text, size) : NULL;
    problem->size = size;
  }
  if (!problem || !problem->name || (text && !problem->text)) {
    gabbro_problem_destroy(problem);
    return fail(error, "out of memory");
  }
  *out_problem = problem;
  return true;
}

bool gabbro_problem_create_gemm(const GabbroGemm *gemm, GabbroProblem **out_problem,
                                GabbroError *error) {
  GabbroGemm complete;
  if (!gemm || !out_problem)
    return fail(error, "gabbro_problem_create_gemm was given a null pointer");
  if (!gemm_complete(gemm, &complete, error) || !create(complete.name, NULL, 0, out_problem, error))
    return false;
  (*out_problem)->gemm = complete;
  (*out_problem)->gemm.name = (*out_problem)->name;
  return true;
}

bool gabbro_problem_create_conv(const GabbroConv *conv, GabbroProblem **out_problem,
                                GabbroError *error) {
  Conv complete;
  if (!conv || !out_problem)
    return fail(error, "gabbro_problem_create_conv was given a null pointer");
  if (!conv_complete(conv, &complete, error) || !create(complete.name, NULL, 0, out_problem, error))
    return false;
  (*out_problem)->conv = complete;
  return true;
}

static bool check_text(const char *text, size_t size, const char *source_name, GabbroError *error) {
  MlirContext context = ir_context_create();
  MlirModule module;
  bool ok = ir_parse(context, text, size, source_name, &module, error);
  if (ok) {
    int kernels = 0;
    FOR_EACH_OP(op, mlirModuleGetBody(module)) { kernels += is_kernel(op); }
    ok = kernels == 1 || fail(error, "%s has %d functions marked gabbro.kernel; a problem has one",
                              source_name, kernels);
    mlirModuleDestroy(module);
  }
  mlirContextDestroy(context);
  return ok;
}

bool gabbro_problem_create_mlir(const char *text, size_t size, const char *source_name,
                                GabbroProblem **out_problem, GabbroError *error) {
  if (!text || !out_problem)
    return fail(error, "gabbro_problem_create_mlir was given a null pointer");
  source_name = source_name ? source_name : "<text>";
  return check_text(text, size, source_name, error) &&
         create(source_name, text, size, out_problem, error);
}

void gabbro_problem_destroy(GabbroProblem *problem) {
  if (!problem)
    return;
  free(problem->name);
  free(problem->text);
  free(problem);
}

bool problem_build(const GabbroProblem *problem, const GabbroOptions *options, MlirContext context,
                   MlirModule *out_module, GabbroError *error) {
  if (!problem)
    return fail(error, "the problem is a null pointer");
  if (options && (options->struct_size < offsetof(GabbroOptions, config) ||
                  options->struct_size > sizeof *options))
    return fail(error, "GabbroOptions.struct_size is %zu; set it to the struct's size, at most %zu",
                options->struct_size, sizeof *options);
  if (!problem->text) {
    *out_module = mlirModuleCreateEmpty(mlirLocationUnknownGet(context));
    if (problem->conv.rank > 0)
      conv_build(&problem->conv, *out_module);
    else
      gemm_build(&problem->gemm, *out_module);
  } else if (!ir_parse(context, problem->text, problem->size, problem->name, out_module, error)) {
    return false;
  }
  if (options)
    kernel_override_options(*out_module, options);
  return true;
}
