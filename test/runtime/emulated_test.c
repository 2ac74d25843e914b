// What is particular to the emulator device.
#include "base/util.h"
#include "runtime/emulated.h"
#include "test/runtime/fixture.h"

static void chosen_workgroups_run_and_are_counted(void **state) {
  Fixture *fixture = *state;
  // Elements 0 to 63 of the output come from the sums of workgroups 1 and 2.
  const WorkgroupSet sets[] = {{(uint32_t[]){1, 2}, 2}, {(uint32_t[]){0}, 1}};
  EmuStats stats[2] = {0};
  EmulatedRun run = {sets, stats, .threads = 1};
  assert_ok(module_launch_emulated(fixture->module, fixture->values, VALUE_COUNT, &run, &error));
  const int32_t *sums = fixture->values[SUMS].pointer, *out = fixture->values[OUT].pointer;
  assert_int_equal(sums[63], PREFILL);
  assert_int_equal(out[63], PREFILL - 3 * (ELEMENTS - 64));
  assert_int_equal(out[64], 0x11111111);
  assert_int_equal(stats[0].kernel.lds_instructions, 0);
  assert_int_equal(stats[1].kernel.lds_instructions, 2);
}

static void a_short_buffer_is_refused_before_the_launch(void **state) {
  Fixture *fixture = *state;
  fixture->values[N].scalar = ELEMENTS + 1;
  assert_refused(fixture_launch(fixture, &error), "emu: argument 'in': the 604 bytes at");
}

static void a_stream_is_refused(void **state) {
  Fixture *fixture = *state;
  assert_refused(gabbro_module_launch(fixture->module, fixture->values, VALUE_COUNT, state, &error),
                 "no streams");
}

static void timing_is_refused(void **state) {
  Fixture *fixture = *state;
  GabbroTimer *timer = NULL;
  assert_refused(
      gabbro_timer_create(fixture->module, fixture->values, VALUE_COUNT, 1, 1, &timer, &error),
      "the emulator cannot time a kernel");
}

static void malformed_ids_are_refused(void **state) {
  (void)state;
  static const char *const ids[] = {NULL,   "",       "gpu",    "emulator", "em",
                                    "hip:", "hip:-1", "hip:1x", "hip: 1",   "hip:4294967296"};
  GabbroDevice *device = NULL;
  for (int i = 0; i < COUNT_OF(ids); i++)
    assert_refused(gabbro_device_open(ids[i], &device, &error),
                   "a device is emu, hip[:N] or cuda[:N]");
  assert_refused(gabbro_device_open("emu:1", &device, &error), "last emu device is number 0");
  assert_null(device);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fixture_test(chosen_workgroups_run_and_are_counted),
      fixture_test(a_short_buffer_is_refused_before_the_launch),
      fixture_test(a_stream_is_refused),
      fixture_test(timing_is_refused),
      cmocka_unit_test(malformed_ids_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
