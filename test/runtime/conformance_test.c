// Usage: conformance_test DEVICE. What every back end must do; a GPU must be a gfx942.
#include "base/util.h"
#include "test/runtime/fixture.h"

#include <pthread.h>

static void the_device_is_listed(void **state) {
  const GabbroDeviceInfo *info = gabbro_device_info(((Fixture *)*state)->device), *listed;
  assert_string_equal(info->id, fixture_device_id);
  assert_true(info->name[0] && info->memory_bytes > 0);
  GabbroDeviceList *list = NULL;
  assert_ok(gabbro_device_list_create(&list, &error));
  int matches = 0;
  for (int i = 0; (listed = gabbro_device_list_get(list, i)); i++)
    matches += strcmp(listed->id, info->id) == 0 && strcmp(listed->name, info->name) == 0;
  assert_int_equal(matches, 1);
  assert_string_equal(gabbro_device_list_get(list, gabbro_device_list_count(list) - 1)->id, "emu");
  gabbro_device_list_destroy(list);
}

static void memory_keeps_what_is_written(void **state) {
  GabbroDevice *device = ((Fixture *)*state)->device;
  void *buffer = NULL;
  char text[8];
  assert_ok(gabbro_device_allocate(device, sizeof text, &buffer, &error));
  assert_int_equal((uintptr_t)buffer % 256, 0);
  assert_ok(gabbro_device_write(device, buffer, "abcdefg", sizeof text, &error));
  assert_ok(gabbro_device_fill(device, (char *)buffer + 1, 'x', 3, &error));
  assert_ok(gabbro_device_read(device, text, buffer, sizeof text, &error));
  assert_string_equal(text, "axxxefg");
  assert_ok(gabbro_device_write(device, NULL, NULL, 0, &error));
  assert_ok(gabbro_device_free(device, buffer, &error));
  assert_ok(gabbro_device_free(device, NULL, &error));
}

static void bad_memory_requests_are_refused(void **state) {
  Fixture *fixture = *state;
  GabbroDevice *device = fixture->device;
  void *buffer = NULL;
  int32_t host[ELEMENTS + 1];
  assert_refused(gabbro_device_allocate(device, 0, &buffer, &error), "0 bytes");
  assert_refused(gabbro_device_allocate(device, SIZE_MAX / 2, &buffer, &error), "allocate");
  assert_null(buffer);
  assert_refused(gabbro_device_read(device, host, NULL, 1, &error), "device pointer is null");
  buffer = fixture->values[IN].pointer;
  assert_refused(gabbro_device_write(device, buffer, NULL, 1, &error), "host pointer is null");
  assert_refused(gabbro_device_read(device, host, buffer, sizeof host, &error), fixture_device_id);
  assert_refused(gabbro_device_fill(device, buffer, 0, sizeof host, &error), fixture_device_id);
}

// The first launch adds to its workspace, so a repeat is right only after a new prefill.
static void launches_follow_the_scalars(void **state) {
  Fixture *fixture = *state;
  static const int sizes[] = {1, 64, 65, ELEMENTS, ELEMENTS};
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    fixture->values[N].scalar = sizes[i];
    fixture->values[SCALE].scalar = i - 3;
    assert_ok(fixture_launch(fixture, &error));
    fixture_assert_output(fixture);
  }
}

static void narrow_prefills_stop_at_the_end(void **state) {
  Fixture *fixture = *state;
  uint16_t halves[4];
  int8_t bytes[4];
  assert_ok(fixture_launch(fixture, &error));
  assert_ok(
      gabbro_device_read(fixture->device, halves, fixture->values[HALVES].pointer, 8, &error));
  assert_ok(gabbro_device_read(fixture->device, bytes, fixture->values[BYTES].pointer, 4, &error));
  assert_memory_equal(halves, ((uint16_t[]){0xFC00, 0xFC00, 0xFC00, 0x1111}), 8);
  assert_memory_equal(bytes, ((int8_t[]){-2, -2, -2, 0x11}), 4);
}

static void bad_values_are_refused(void **state) {
  const Fixture *good = *state;
  assert_refused(gabbro_module_launch(good->module, good->values, 3, NULL, &error),
                 "has 7 arguments but 3 were given");
  assert_refused(gabbro_module_launch(good->module, NULL, VALUE_COUNT, NULL, &error), "but 0 were");
  const struct {
    int index;
    GabbroValue value;
    const char *message;
  } cases[] = {
      {N, {.scalar = 0}, "'n' is 0 but must be from 1 to 1000"},
      {N, {.scalar = (1LL << 32) + 1}, "'n' is 4294967297"},
      {SCALE, {.scalar = -10}, "'scale' is -10"},
      {IN, {(char *)good->values[IN].pointer + 4}, "'in' must be aligned to 16 bytes"},
      {OUT, {(char *)good->values[OUT].pointer + 2}, "'out' must be aligned to 4 bytes"},
      {OUT, {NULL}, "argument 'out': the device pointer is null"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Fixture bad = *good;
    bad.values[cases[i].index] = cases[i].value;
    assert_refused(fixture_launch(&bad, &error), cases[i].message);
  }
}

static void a_plan_that_does_not_fit_the_code_is_refused(void **state) {
  GabbroDevice *device = ((Fixture *)*state)->device;
  static const char *const edits[][3] = {
      {"gfx942", "gfx950", "the plan is for gfx950 but the code object is for gfx942"},
      {"reverse", "invert", "no kernel 'invert'"},
      {"[6, 2, 1]", "[6, 2]",
       "kernel 'reverse': the plan passes 2 arguments but the kernel takes 3"},
      {"[6, 2, 1]", "[2, 6, 1]", "passes 'out' as global_buffer of 8 bytes"},
      {"[6, 2, 1]", "[5, 2, 1]", "of 1 bytes but the kernel takes by_value of 4"},
      {"\"block\": 64", "\"block\": 128", "block is 128 but the kernel allows at most 64"},
  };
  GabbroModule *module = NULL;
  size_t size = fixture_code_size();
  for (int i = 0; i < COUNT_OF(edits); i++)
    assert_refused(fixture_load(device, size, edits[i][0], edits[i][1], &module, &error),
                   edits[i][2]);
  assert_refused(fixture_load(device, size / 2, "", "", &module, &error), "truncated");
  assert_null(module);
}

static void *launch_repeatedly(void *fixture) {
  for (int i = 0; i < 20; i++)
    if (!fixture_launch(fixture, NULL))
      return NULL;
  return fixture;
}

static void threads_share_a_module(void **state) {
  Fixture *first = *state, second = *first;
  for (int i = SUMS; i < SCALE; i++)
    assert_ok(
        gabbro_device_allocate(first->device, 4 * ELEMENTS, &second.values[i].pointer, &error));
  second.values[SCALE].scalar = 5;
  pthread_t thread;
  void *result = NULL;
  assert_int_equal(pthread_create(&thread, NULL, launch_repeatedly, &second), 0);
  bool ok = launch_repeatedly(first);
  pthread_join(thread, &result);
  assert_true(ok && result);
  fixture_assert_output(first);
  fixture_assert_output(&second);
  for (int i = SUMS; i < SCALE; i++)
    assert_ok(gabbro_device_free(first->device, second.values[i].pointer, &error));
}

int main(int argc, char **argv) {
  fixture_device_id = argv[argc - 1];
  const struct CMUnitTest tests[] = {
      fixture_test(the_device_is_listed),
      fixture_test(memory_keeps_what_is_written),
      fixture_test(bad_memory_requests_are_refused),
      fixture_test(launches_follow_the_scalars),
      fixture_test(narrow_prefills_stop_at_the_end),
      fixture_test(bad_values_are_refused),
      fixture_test(a_plan_that_does_not_fit_the_code_is_refused),
      fixture_test(threads_share_a_module),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
