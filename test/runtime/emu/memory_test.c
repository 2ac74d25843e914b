#include "runtime/emu/emu.h"
#include "test/unit.h"

static int create_memory(void **state) {
  return emu_memory_create((EmuMemory **)state, NULL) ? 0 : -1;
}

static int destroy_memory(void **state) {
  emu_memory_destroy(*state);
  return 0;
}

static uint8_t *allocate(EmuMemory *memory, size_t bytes) {
  void *pointer = NULL;
  assert_ok(emu_memory_allocate(memory, bytes, &pointer, &error));
  return pointer;
}

static void an_allocation_is_exactly_its_size(void **state) {
  uint8_t *bytes = allocate(*state, 7);
  assert_int_equal((uintptr_t)bytes % 256, 0);
  assert_memory_equal(bytes, "\xff\xff\xff\xff\xff\xff\xff", 7);
  assert_true(emu_memory_contains(*state, bytes, 7));
  assert_true(emu_memory_contains(*state, bytes + 6, 1));
  assert_false(emu_memory_contains(*state, bytes, 8));
  assert_false(emu_memory_contains(*state, bytes + 7, 1));
  assert_false(emu_memory_contains(*state, bytes + 1, SIZE_MAX));
}

static void only_an_allocation_can_be_freed_and_only_once(void **state) {
  uint8_t *bytes = allocate(*state, 100), *other = allocate(*state, 100);
  assert_refused(emu_memory_free(*state, bytes + 1, &error), "not the start of an allocation");
  assert_ok(emu_memory_free(*state, bytes, &error));
  assert_false(emu_memory_contains(*state, bytes, 1));
  assert_true(emu_memory_contains(*state, other, 100));
  assert_refused(emu_memory_free(*state, bytes, &error), "not the start of an allocation");
}

// Its chunks all start as views of one, so a write to one must not show in another.
static void a_huge_allocation_is_poisoned_and_writable(void **state) {
  size_t size = ((size_t)9 << 30) + 5, step = (size_t)1 << 30;
  uint8_t *bytes = allocate(*state, size);
  for (size_t at = 0; at < size; at += step) {
    assert_int_equal(bytes[at], 0xFF);
    bytes[at] = (uint8_t)(at / step);
  }
  for (size_t at = 0; at < size; at += step)
    assert_int_equal(bytes[at], at / step);
  assert_int_equal(bytes[size - 1], 0xFF);
  assert_true(emu_memory_contains(*state, bytes, size));
  assert_ok(emu_memory_free(*state, bytes, &error));
}

static void an_absurd_allocation_is_refused(void **state) {
  void *pointer = NULL;
  assert_refused(emu_memory_allocate(*state, SIZE_MAX, &pointer, &error), "limit is 256 GiB");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_allocation_is_exactly_its_size),
      cmocka_unit_test(only_an_allocation_can_be_freed_and_only_once),
      cmocka_unit_test(a_huge_allocation_is_poisoned_and_writable),
      cmocka_unit_test(an_absurd_allocation_is_refused),
  };
  return cmocka_run_group_tests(tests, create_memory, destroy_memory);
}
