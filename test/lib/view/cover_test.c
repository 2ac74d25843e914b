#include "lib/view/cover.h"

#include "base/util.h"
#include "test/unit.h"

enum { MAX_ELEMENTS = 48 };

// Each is `offsets[i]` from a multiple of 8, and valid under the condition numbered `kinds[i]`.
static Cover cover_of(Arena *arena, const int *offsets, const int *kinds, int count, bool aligned) {
  const Index *base = index_variable(arena, (MlirValue){NULL}, (Range){0, 800}, 8, true);
  ViewElement *elements = ARENA_NEW(arena, ViewElement, count);
  for (int i = 0; i < count; i++)
    elements[i] = (ViewElement){index_offset(arena, base, offsets[i]),
                                {index_offset(arena, base, -8 * kinds[i])},
                                kinds[i] > 0};
  return cover_shared(arena, (Runs){elements, count, 1}, 8, aligned);
}

static void three_taps_share_a_vector(void **state) {
  (void)state;
  Arena arena = {0};
  const int offsets[] = {-1, 0, 1, 2, 0, 1, 2, 3, 1, 2, 3, 4},
            kinds[] = {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2};
  Cover cover = cover_of(&arena, offsets, kinds, COUNT_OF(offsets), true);
  assert_int_equal(cover.count, 3);
  assert_int_equal(cover.loads[1].first.offset->constant, 0);
  assert_int_equal(cover.loads[1].length, 4);
  arena_release(&arena);
}

static void a_stride_of_two_loads_over_its_gaps(void **state) {
  (void)state;
  Arena arena = {0};
  const int offsets[] = {0, 2, 4, 6, 8, 10, 12, 14}, kinds[COUNT_OF(offsets)] = {0};
  assert_int_equal(cover_of(&arena, offsets, kinds, COUNT_OF(offsets), false).count, 2);
  arena_release(&arena);
}

// No load may reach past the elements that are valid with it: a buffer may end there.
static void random_elements_are_covered_within_bounds(void **state) {
  (void)state;
  uint32_t seed = 1;
  for (int trial = 0; trial < 2000; trial++) {
    Arena arena = {0};
    int offsets[MAX_ELEMENTS], kinds[MAX_ELEMENTS], count = 1 + trial % MAX_ELEMENTS;
    int low[] = {INT16_MAX, INT16_MAX}, high[] = {INT16_MIN, INT16_MIN};
    for (int i = 0; i < count; i++) {
      seed = seed * 1664525 + 1013904223;
      offsets[i] = (int)(seed >> 20) % 40 - 9;
      kinds[i] = (int)(seed >> 12 & 1);
      low[kinds[i]] = min_int(low[kinds[i]], offsets[i]);
      high[kinds[i]] = max_int(high[kinds[i]], offsets[i]);
    }
    bool aligned = trial / MAX_ELEMENTS % 2;
    Cover cover = cover_of(&arena, offsets, kinds, count, aligned);
    for (int i = 0; i < count; i++) {
      const CoverLoad *load = &cover.loads[cover.places[i].load];
      int64_t start = load->first.offset->constant;
      assert_int_equal(start + cover.places[i].at, offsets[i]);
      assert_in_range(cover.places[i].at, 0, load->length - 1);
      assert_int_equal(load->first.condition_count, kinds[i]);
      assert_true(start >= low[kinds[i]] && start + load->length - 1 <= high[kinds[i]]);
      assert_true(!aligned || start % load->length == 0);
    }
    arena_release(&arena);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(three_taps_share_a_vector),
                                     cmocka_unit_test(a_stride_of_two_loads_over_its_gaps),
                                     cmocka_unit_test(random_elements_are_covered_within_bounds)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
