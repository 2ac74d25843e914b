#include "base/random.h"
#include "base/util.h"
#include "lib/index/index.h"
#include "test/unit.h"

static const Index *variable(Arena *arena, int64_t low, int64_t high, int64_t multiple) {
  return index_variable(arena, (MlirValue){NULL}, (Range){low, high}, multiple, false);
}

static void small_terms_are_dropped(void **state) {
  (void)state;
  Arena arena = {0}, *a = &arena;
  const Index *step = variable(a, 0, 11, 1), *lane = variable(a, 0, 63, 1);
  const Index *k = index_add(a, index_scale(a, step, 64), lane), *negated = index_scale(a, k, -1);
  assert_true(index_equal(index_div(a, k, 64), step));
  assert_true(index_equal(index_mod(a, k, 64), lane));
  const Index *pair = index_div(a, k, 128);
  assert_true(pair->count == 1 && pair->terms[0].factor->x->count == 1);
  assert_true(index_equal(index_sign(a, index_offset(a, negated, 767)), index_constant(a, 0)));
  assert_int_equal(index_sign(a, index_offset(a, negated, 639))->count, 1);
  assert_int_equal(index_sign(a, index_offset(a, negated, 640))->count, 2);
  arena_release(a);
}

enum { VARIABLES = 3 };
typedef struct {
  Arena arena;
  uint64_t seed, draws;
  const Index *variables[VARIABLES];
  int64_t values[VARIABLES];
} World;

static int64_t draw(World *w, int64_t count) {
  return (int64_t)(random_at(w->seed, w->draws++) % (uint64_t)count);
}

static int64_t value_of(const Factor *factor, void *user) {
  const World *w = user;
  int i = 0;
  while (i < VARIABLES - 1 && w->variables[i]->terms[0].factor != factor)
    i++;
  return w->values[i];
}

// A random expression, and its value by plain arithmetic.
static const Index *expression(World *w, int depth, int64_t *out) {
  static const int64_t numbers[] = {1, 2, 3, 4, 6, 8, 16, 24, 64};
  if (depth == 0) {
    int64_t i = draw(w, VARIABLES);
    *out = w->values[i];
    return w->variables[i];
  }
  int64_t x, y, n = numbers[draw(w, COUNT_OF(numbers))];
  const Index *left = expression(w, depth - 1, &x);
  const Index *right = expression(w, (int)draw(w, depth), &y);
  int64_t rest = (x % n + n) % n;
  const int64_t values[] = {x * n + y, x * n - y, x - n, x * y, (x - rest) / n, rest};
  Arena *a = &w->arena;
  const Index *indices[] = {index_add(a, index_scale(a, left, n), right),
                            index_sub(a, index_scale(a, left, n), right),
                            index_offset(a, left, -n),
                            index_mul(a, left, right),
                            index_div(a, left, n),
                            index_mod(a, left, n)};
  int64_t choice = draw(w, COUNT_OF(values));
  *out = values[choice];
  return indices[choice];
}

static void simplifying_keeps_the_value(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < 20000; seed++) {
    World w = {.seed = seed};
    for (int i = 0; i < VARIABLES; i++) {
      int64_t multiple = 1 << draw(&w, 3), low = -draw(&w, 2), count = 2 << draw(&w, 3);
      w.variables[i] = variable(&w.arena, low * multiple, (low + count - 1) * multiple, multiple);
      w.values[i] = (low + draw(&w, count)) * multiple;
    }
    int64_t value;
    const Index *x = expression(&w, 3, &value);
    assert_int_equal(index_evaluate(x, value_of, &w), value);
    assert_true(index_range(x).low <= value && value <= index_range(x).high);
    assert_true(index_multiple(x) ? value % index_multiple(x) == 0 : value == 0);
    assert_int_equal(index_evaluate(index_sign(&w.arena, x), value_of, &w) < 0, value < 0);
    arena_release(&w.arena);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(small_terms_are_dropped),
                                     cmocka_unit_test(simplifying_keeps_the_value)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
