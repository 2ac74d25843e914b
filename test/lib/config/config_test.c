#include "base/util.h"
#include "lib/config/tile_order.h"
#include "test/unit.h"

static void assert_reads_as(const char *text, const char *expected) {
  Config config;
  char formatted[CONFIG_TEXT_SIZE];
  assert_ok(config_parse(text, &config, &error));
  config_format(&config, formatted);
  assert_string_equal(formatted, expected);
}

// Users store such strings, so this one must always be read.
static void version_1_is_read(void **state) {
  (void)state;
  const char *whole = "gabbro1:tile=256x192x64,waves=2x4,atom=mfma16,parts=2x1,slices=1,"
                      "schedule=pingpong,buffers=2,copy=direct,group=4";
  assert_reads_as(whole, whole);
  assert_reads_as("gabbro1:group=2,atom=fma", "gabbro1:atom=fma,group=2");
}

static void rocmlir_strings_give_their_tiles(void **state) {
  (void)state;
  assert_reads_as("v4:128,64,8,64,32,16,4,3,2,2,0,0,1,1", "gabbro1:tile=128x64x32,split=3");
  assert_reads_as("v3:256,128,4,128,32,8,1,1,2,1,1", "gabbro1:tile=256x128x32,split=1");
  assert_reads_as("v3:256,64,128,16,2,2,1,1,2", "gabbro1:tile=64x128x16,split=1");
  assert_reads_as("64,32,32,8,2,2", "gabbro1:tile=32x32x8,split=1");
}

static void bad_strings_are_refused(void **state) {
  (void)state;
  const char *cases[][2] = {{"gabbro2:tile=1x1x1", "its version is '2'"},
                            {"gabbro1:tiles=1", "no field called 'tiles'"},
                            {"gabbro1:tile=64x64", "tile=64x64 is not MxNxK"},
                            {"gabbro1:group=0", "group=0 is not a number from 1"},
                            {"gabbro1:group=99999999999", "is not a number from 1"},
                            {"gabbro1:group=1,group=2", "group is given twice"},
                            {"gabbro1:schedule=fast", "no schedule called 'fast'"},
                            {"v3:1,2,3", "neither gabbro1"}};
  Config config;
  for (int i = 0; i < COUNT_OF(cases); i++)
    assert_refused(config_parse(cases[i][0], &config, &error), cases[i][1]);
}

static void every_tile_has_its_own_workgroup(void **state) {
  (void)state;
  for (int variant = 0; variant < 2 * 9 * 5 * 4 * 8; variant++) {
    int64_t rows = 1 + variant / 2 % 9, columns = 1 + variant / 18 % 5;
    TileOrder order = {
        {1 + variant % 2, rows, columns}, min64(1 + variant / 90 % 4, rows), 1 + variant / 360};
    int64_t total = order.counts[0] * rows * columns;
    bool seen[2 * 9 * 5] = {false};
    for (int64_t i = 0; i < total; i++) {
      int64_t id = tile_order_workgroup(
          &order, (int64_t[]){i / columns / rows, i / columns % rows, i % columns});
      assert_in_range(id, 0, total - 1);
      assert_false(seen[id]);
      seen[id] = true;
    }
  }
}

static void a_chiplet_gets_a_block_of_tiles(void **state) {
  (void)state;
  TileOrder order = {{1, 16, 16}, 4, 8};
  for (int64_t row = 4; row < 8; row++)
    for (int64_t column = 8; column < 16; column++)
      assert_int_equal(tile_order_workgroup(&order, (int64_t[]){0, row, column}) % 8, 3);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(version_1_is_read), cmocka_unit_test(rocmlir_strings_give_their_tiles),
      cmocka_unit_test(bad_strings_are_refused), cmocka_unit_test(every_tile_has_its_own_workgroup),
      cmocka_unit_test(a_chiplet_gets_a_block_of_tiles)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
