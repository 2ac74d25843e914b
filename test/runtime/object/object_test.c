// Reads Inputs/loops.c as compiled for gfx942:sramecc+:xnack-, in each code object version.
#include "base/random.h"
#include "runtime/object/listing.h"
#include "test/unit.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  uint8_t bytes[1 << 16];
  size_t size;
} File;

static File load(int version) {
  char path[1024];
  snprintf(path, sizeof path, "%s/loops%d.hsaco", CODE_FOLDER, version);
  File file = {0};
  FILE *stream = fopen(path, "rb");
  if (stream) {
    file.size = fread(file.bytes, 1, sizeof file.bytes, stream);
    fclose(stream);
  }
  assert_in_range(file.size, 1, sizeof file.bytes - 1);
  return file;
}

static void metadata_is_read_in_every_version(void **state) {
  (void)state;
  for (int version = 4; version <= 6; version++) {
    File file = load(version);
    CodeObject *object = NULL;
    assert_ok(object_read(file.bytes, file.size, &object, &error));
    assert_int_equal(object->version, version);
    assert_string_equal(object->chip, "gfx942");
    assert_string_equal(object->target_id, "gfx942:sramecc+:xnack-");
    assert_int_equal(object->kernel_count, 3);
    assert_null(object_find_kernel(object, "nest"));
    const ObjectKernel *kernel = object_find_kernel(object, "nested");
    assert_int_equal(kernel->explicit_argument_count, 3);
    assert_string_equal(kernel->arguments[1].kind, "by_value");
    assert_int_equal(kernel->arguments[1].size, 1);
    assert_int_equal(kernel->arguments[2].offset, 12);
    assert_int_equal(kernel->explicit_argument_bytes, 16);
    assert_int_equal(kernel->wave_size, 64);
    assert_int_equal(kernel->lds_bytes, 400);
    assert_int_equal(kernel->descriptor.group_segment_bytes, 400);
    object_destroy(object);
  }
}

// The mix of the main loop, which must hold the mark, or of the whole kernel if it has none.
static InstructionMix mix_of(const char *name, bool has_main_loop) {
  File file = load(5);
  CodeObject *object = NULL;
  Listing *listing = NULL;
  assert_ok(object_read(file.bytes, file.size, &object, &error));
  assert_ok(listing_create(object, object_find_kernel(object, name), &listing, &error));
  assert_int_equal(listing->has_main_loop, has_main_loop);
  int marks = 0;
  for (int i = 0; i < listing->count; i++)
    marks +=
        listing->instructions[i].in_main_loop && !strcmp(listing->instructions[i].text, "s_nop 7");
  assert_int_equal(marks, has_main_loop);
  InstructionMix mix = listing_mix(listing, has_main_loop);
  listing_destroy(listing);
  object_destroy(object);
  return mix;
}

static void the_main_loop_has_the_most_work_of_its_own(void **state) {
  (void)state;
  InstructionMix nested = mix_of("nested", true), vector = mix_of("vector", true);
  assert_int_equal(nested.by_class[CLASS_MATRIX], 3);
  assert_int_equal(nested.matrix_flops, 3 * 2 * 16 * 16 * 4);
  assert_int_equal(nested.overhead, 0);
  assert_int_equal(vector.multiply_adds, 2);
  assert_int_equal(vector.overhead, 2);
}

static void instructions_have_their_classes(void **state) {
  (void)state;
  static const int expected[CLASS_COUNT] = {
      [CLASS_MATRIX] = 1,   [CLASS_VALU] = 1,        [CLASS_DS_READ] = 1,      [CLASS_DS_WRITE] = 1,
      [CLASS_DS_OTHER] = 1, [CLASS_GLOBAL_LOAD] = 3, [CLASS_GLOBAL_STORE] = 2, [CLASS_SCRATCH] = 1,
      [CLASS_BARRIER] = 1,  [CLASS_OTHER] = 1,
  };
  InstructionMix mix = mix_of("straight", false);
  for (int kind = 0; kind < CLASS_COUNT; kind++)
    if (expected[kind] > 0) // The scalar ones are the compiler's.
      assert_int_equal(mix.by_class[kind], expected[kind]);
  assert_int_equal(mix.overhead, 10);
  assert_int_equal(mix.matrix_flops, 16 * 2 * 4 * 4);
}

static void a_wrong_header_is_refused_with_the_reason(void **state) {
  (void)state;
  static const struct {
    size_t offset;
    uint8_t value;
    const char *reason;
  } changes[] = {
      {0, 'x', "does not start as an ELF file does"},
      {offsetof(Elf64_Ehdr, e_machine), EM_X86_64, "for another machine"},
      {offsetof(Elf64_Ehdr, e_type), ET_REL, "not linked"},
      {EI_ABIVERSION, 1, "version 3 is not supported"},
      {offsetof(Elf64_Ehdr, e_flags), 0x20, "unknown chip (machine number 0x20)"},
      {offsetof(Elf64_Ehdr, e_shoff) + 7, 0xff, "the section table lies beyond"},
  };
  for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
    File file = load(5);
    CodeObject *object = NULL;
    file.bytes[changes[i].offset] = changes[i].value;
    assert_refused(object_read(file.bytes, file.size, &object, &error), changes[i].reason);
  }
}

// Each copy has exactly its size, so that a sanitizer sees any read past it.
static void every_truncation_is_refused(void **state) {
  (void)state;
  File file = load(5);
  for (size_t size = SELFMAG; size < file.size; size++) {
    void *copy = malloc(size);
    assert_non_null(copy);
    memcpy(copy, file.bytes, size);
    CodeObject *object = NULL;
    assert_refused(object_read(copy, size, &object, &error), "truncated");
    free(copy);
  }
}

static bool can_be_listed(const File *file, GabbroError *error) {
  CodeObject *object = NULL;
  Listing *listing = NULL;
  bool ok = object_read(file->bytes, file->size, &object, error) &&
            listing_create(object, &object->kernels[0], &listing, error);
  listing_destroy(listing);
  object_destroy(object);
  return ok;
}

static void a_corrupt_file_is_listed_or_refused(void **state) {
  (void)state;
  File file = load(6);
  int refused = 0;
  for (uint64_t trial = 0; trial < 2000 && file.size > 0; trial++) {
    uint64_t draw = random_at(1, trial);
    uint8_t *byte = &file.bytes[(draw >> 8) % file.size], saved = *byte;
    *byte = (uint8_t)draw;
    GabbroError error = {""};
    if (!can_be_listed(&file, &error)) {
      assert_true(strlen(error.message) > 0);
      refused++;
    }
    *byte = saved;
  }
  assert_in_range(refused, 100, 1900);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(metadata_is_read_in_every_version),
      cmocka_unit_test(the_main_loop_has_the_most_work_of_its_own),
      cmocka_unit_test(instructions_have_their_classes),
      cmocka_unit_test(a_wrong_header_is_refused_with_the_reason),
      cmocka_unit_test(every_truncation_is_refused),
      cmocka_unit_test(a_corrupt_file_is_listed_or_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
