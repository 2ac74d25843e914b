// The verifier on attention as the front end builds it, with the reference standing in for a
// kernel.
#include "base/numbers.h"
#include "base/plan.h"
#include "test/unit.h"
#include "tools/run/verify.h"

#include <math.h>

enum { Q, K, V, LAST, LSE, O };

typedef struct {
  int victim; // The output whose first element is replaced, if not 0.
  double replacement;
  Reference *reference;
  Buffers buffers;
} Case;

static bool launch(void *user, GabbroError *error) {
  const Case *test = user;
  const GabbroValue *values = test->buffers.values;
  bool ok = reference_run(test->reference, &(ReferenceCall){values}, error);
  if (test->victim)
    number_store(GABBRO_TYPE_F16, values[test->victim].pointer, 0, test->replacement);
  return ok;
}

// There are more queries than keys, so the first ones see none.
static void expect(Case test, bool passes, const char *text) {
  GabbroAttention attention = {sizeof attention,    GABBRO_TYPE_F16,
                               .batch = 2,          .num_heads_q = 4,
                               .num_heads_kv = 2,   .seq_len_q = 80,
                               .seq_len_k = 70,     .head_dim_qk = 32,
                               .head_dim_v = 24,    .transpose_k = true,
                               .transpose_o = true, .has_current_seq_len = true,
                               .return_lse = true,  .causal = GABBRO_CAUSAL_BOTTOM_RIGHT};
  GabbroProblem *problem = NULL;
  GabbroPlan *plan = NULL;
  GabbroDevice *device = NULL;
  assert_ok(gabbro_problem_create_attention(&attention, &problem, &error));
  assert_ok(verify_create_reference(problem, NULL, &test.reference, &error));
  assert_ok(plan_create("gfx942", "", &plan, &error));
  for (int i = Q; i <= O; i++)
    assert_ok(plan_add_argument(plan, reference_argument(test.reference, i), &error));
  assert_ok(gabbro_device_open("emu", &device, &error));
  assert_ok(buffers_allocate(device, plan, NULL, &test.buffers, &error));
  assert_ok(verify_generate_data(test.reference, &test.buffers, 1, 0, &error));
  for (const Buffer *cache = &test.buffers.items[K]; cache <= &test.buffers.items[V]; cache++)
    assert_true(isnan(number_load(GABBRO_TYPE_F16, cache->before, cache->count - 1)));

  Verdict verdict;
  assert_ok(
      verify(&test.buffers, &(Verification){test.reference, {launch, &test}}, &verdict, &error));
  if (verdict.passed != passes || !strstr(verdict.line, text))
    fail_msg("\"%s\" is the wrong verdict, or lacks \"%s\"", verdict.line, text);
  buffers_release(&test.buffers);
  gabbro_device_close(device);
  gabbro_plan_destroy(plan);
  reference_destroy(test.reference);
  gabbro_problem_destroy(problem);
}

static void nan_in_unused_slots_reaches_no_result(void **state) {
  (void)state;
  expect((Case){0}, true, "15360 elements of o checked, all equal");
}

static void a_query_without_keys_has_one_right_result(void **state) {
  (void)state;
  expect((Case){LSE, -65504}, false, "lse[0, 0] = -65504, expected -inf");
  expect((Case){LSE, NAN}, false, "lse[0, 0] = nan, expected -inf");
  expect((Case){O, 0x1p-24}, false, "o[0, 0, 0]");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(nan_in_unused_slots_reaches_no_result),
      cmocka_unit_test(a_query_without_keys_has_one_right_result),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
