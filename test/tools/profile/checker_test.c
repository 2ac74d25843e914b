// Kernels that share one checker get their own verdicts, in whatever order they come.
#include "base/util.h"
#include "test/unit.h"
#include "tools/profile/checker.h"

typedef struct {
  GabbroKernel *kernel;
  GabbroModule *module;
  Reference *reference;
} Built;

static Built build(GabbroDevice *device, GabbroGemm gemm, const char *config) {
  GabbroOptions options = {sizeof options, "gfx942", config};
  GabbroProblem *problem = NULL;
  Built built;
  size_t size;
  assert_ok(gabbro_problem_create_gemm(&gemm, &problem, &error));
  assert_ok(gabbro_compile(problem, &options, &built.kernel, &error));
  assert_ok(verify_create_reference(problem, &options, &built.reference, &error));
  const void *code = gabbro_kernel_code(built.kernel, &size);
  assert_ok(gabbro_module_load(device, code, size, gabbro_kernel_plan(built.kernel), &built.module,
                               &error));
  gabbro_problem_destroy(problem);
  return built;
}

static void check_in_turn(GabbroType type, GabbroType c_type) {
  enum { RIGHT, ALSO_RIGHT, TRANSPOSED, SHORT };
  GabbroDevice *device = NULL;
  assert_ok(gabbro_device_open("emu", &device, &error));
  GabbroGemm gemm = {sizeof gemm, type, .c_type = c_type, .m = 40, .n = 32, .k = 32};
  GabbroGemm transposed = gemm, shorter = gemm;
  transposed.transpose_b = true;
  shorter.m--; // Its kernel leaves the last row as the kernel before it did.
  Built kernels[] = {build(device, gemm, NULL), build(device, gemm, "gabbro1:tile=64x32x32"),
                     build(device, transposed, NULL), build(device, shorter, NULL)};

  Checker checker;
  assert_ok(checker_create(device, kernels[RIGHT].reference,
                           gabbro_kernel_plan(kernels[RIGHT].kernel), NULL, 1, &checker, &error));
  static const int turns[] = {TRANSPOSED, RIGHT, SHORT, ALSO_RIGHT, TRANSPOSED, SHORT, RIGHT};
  for (int i = 0; i < COUNT_OF(turns); i++) {
    const GabbroKernel *planned = kernels[turns[i] == SHORT ? RIGHT : turns[i]].kernel;
    Verdict verdict;
    assert_ok(checker_check(&checker, kernels[turns[i]].module, gabbro_kernel_plan(planned),
                            &verdict, &error));
    assert_int_equal(verdict.passed, turns[i] <= ALSO_RIGHT);
  }
  assert_int_equal(checker.passed, 1); // The reference passed one, and the others equalled it.

  checker_release(&checker);
  for (int i = 0; i < COUNT_OF(kernels); i++) {
    gabbro_module_unload(kernels[i].module);
    gabbro_kernel_destroy(kernels[i].kernel);
    reference_destroy(kernels[i].reference);
  }
  gabbro_device_close(device);
}

static void a_wrong_kernel_fails_after_a_right_one(void **state) {
  (void)state;
  check_in_turn(GABBRO_TYPE_F16, GABBRO_TYPE_F16);
  check_in_turn(GABBRO_TYPE_I8, GABBRO_TYPE_I8);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_wrong_kernel_fails_after_a_right_one)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
