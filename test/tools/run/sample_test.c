#include "test/unit.h"
#include "tools/run/sample.h"

static void the_first_the_last_and_both_edges_come_first(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < 50; seed++) {
    int64_t tiles[4];
    sample_choose_tiles((int64_t[]){3, 5, 7}, 4, seed, tiles);
    assert_int_equal(tiles[0], 0);
    assert_int_equal(tiles[1], 3 * 5 * 7 - 1);
    assert_true(tiles[2] / 7 % 5 == 4 && tiles[2] % 7 < 6);
    assert_true(tiles[3] / 7 % 5 < 4 && tiles[3] % 7 == 6);
  }
}

static void asking_for_all_tiles_gives_each_once(void **state) {
  (void)state;
  for (int shape = 0; shape < 27; shape++) {
    int64_t counts[] = {1 + shape / 9, 1 + shape / 3 % 3, 1 + shape % 3}, tiles[27];
    int total = (int)(counts[0] * counts[1] * counts[2]);
    sample_choose_tiles(counts, total, shape, tiles);
    uint32_t seen = 0;
    for (int i = 0; i < total; i++)
      seen |= 1U << tiles[i];
    assert_int_equal(seen, (1U << total) - 1);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_first_the_last_and_both_edges_come_first),
      cmocka_unit_test(asking_for_all_tiles_gives_each_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
