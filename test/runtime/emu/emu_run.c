// Launches one kernel on the emulator alone, for Inputs/emulator.py.
//
//   emu_run CODE KERNEL GRID BLOCK [lds=N] [budget=N] [threads=N] [only=ID]... [stats] ARGUMENT...
//
// GRID and BLOCK are "x,y,z". An argument is int=N, or buffer=FILE, which is read and written back.
// Statistics go to stdout as JSON.
#include "base/error.h"
#include "base/util.h"
#include "runtime/emu/emu.h"
#include "runtime/emu/syntax.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_WORDS = 32 };

typedef struct {
  const char *path;
  void *data;
  size_t bytes;
} Buffer;

typedef struct {
  EmuMemory *memory;
  EmuLaunch launch;
  EmuStats stats;
  Buffer buffers[MAX_WORDS];
  int buffer_count;
  uint8_t arguments[8 * MAX_WORDS];
  uint32_t workgroups[MAX_WORDS];
} Run;

static bool copy_file(const Buffer *buffer, bool is_write, GabbroError *error) {
  FILE *file = fopen(buffer->path, is_write ? "wb" : "rb");
  if (!file)
    return fail(error, "cannot open %s", buffer->path);
  size_t copied = is_write ? fwrite(buffer->data, 1, buffer->bytes, file)
                           : fread(buffer->data, 1, buffer->bytes, file);
  return (fclose(file) == 0 && copied == buffer->bytes) ||
         fail(error, "cannot copy %s", buffer->path);
}

static bool load(EmuMemory *memory, const char *path, Buffer *out, GabbroError *error) {
  struct stat status;
  if (stat(path, &status) != 0)
    return fail(error, "cannot find %s", path);
  *out = (Buffer){.path = path, .bytes = (size_t)status.st_size};
  return emu_memory_allocate(memory, out->bytes, &out->data, error) && copy_file(out, false, error);
}

static void add_argument(Run *run, const void *value, size_t bytes) {
  size_t offset = (size_t)round_up((int64_t)run->launch.argument_bytes, (int64_t)bytes);
  memcpy(run->arguments + offset, value, bytes);
  run->launch.argument_bytes = offset + bytes;
}

static bool read_word(Run *run, const char *word, GabbroError *error) {
  const char *value = word + strcspn(word, "=") + (strchr(word, '=') != NULL);
  uint32_t number = (uint32_t)strtoll(value, NULL, 0);
  if (skip_prefix(word, "buffer=")) {
    Buffer *buffer = &run->buffers[run->buffer_count++];
    if (!load(run->memory, value, buffer, error))
      return false;
    add_argument(run, (const void *)&buffer->data, sizeof buffer->data);
  } else if (skip_prefix(word, "int=")) {
    add_argument(run, &number, sizeof number);
  } else if (skip_prefix(word, "lds=")) {
    run->launch.dynamic_lds_bytes = number;
  } else if (skip_prefix(word, "budget=")) {
    run->launch.instruction_budget = number;
  } else if (skip_prefix(word, "threads=")) {
    run->launch.threads = (int)number;
  } else if (skip_prefix(word, "only=")) {
    run->launch.workgroups = run->workgroups;
    run->workgroups[run->launch.workgroup_count++] = number;
  } else if (strcmp(word, "stats") == 0) {
    run->launch.stats = &run->stats;
  } else {
    return fail(error, "unknown word %s", word);
  }
  return true;
}

static void read_size(char *text, uint32_t size[3]) {
  for (int axis = 0; axis < 3; axis++)
    size[axis] = *text ? (uint32_t)strtoul(text + (*text == ','), &text, 10) : 1;
}

static void print_counts(const char *before, const EmuCounts *counts, const char *after) {
  printf("%s{\"instructions\": %" PRIu64 ", \"matrix\": %" PRIu64 ", \"overhead\": %" PRIu64
         ", \"lds\": %" PRIu64 ", \"lds_cycles\": %" PRIu64 ", \"lds_conflict_cycles\": %" PRIu64
         ", \"min_load_distance\": %" PRId64 "}%s",
         before, counts->instructions, counts->matrix_instructions, counts->overhead_instructions,
         counts->lds_instructions, counts->lds_cycles, counts->lds_conflict_cycles,
         (int64_t)counts->min_load_distance, after);
}

static bool run_words(Run *run, int count, char **words, GabbroError *error) {
  if (count < 4 || count > MAX_WORDS)
    return fail(error, "usage: emu_run CODE KERNEL GRID BLOCK WORD...");
  run->launch = (EmuLaunch){.kernel = words[1], .arguments = run->arguments};
  read_size(words[2], run->launch.grid);
  read_size(words[3], run->launch.block);
  for (int i = 4; i < count; i++)
    if (!read_word(run, words[i], error))
      return false;
  Buffer code;
  EmuProgram *program = NULL;
  bool ok = load(run->memory, words[0], &code, error) &&
            emu_program_load(code.data, code.bytes, &program, error) &&
            emu_memory_free(run->memory, code.data, error) &&
            emu_launch(program, run->memory, &run->launch, error);
  emu_program_destroy(program);
  for (int i = 0; ok && i < run->buffer_count; i++)
    ok = copy_file(&run->buffers[i], true, error);
  if (ok && run->launch.stats) {
    print_counts("{\"kernel\": ", &run->stats.kernel, ", ");
    print_counts("\"main_loop\": ", &run->stats.main_loop, "}\n");
  }
  return ok;
}

int main(int argc, char **argv) {
  Run run = {0};
  GabbroError error;
  bool ok = emu_memory_create(&run.memory, &error) && run_words(&run, argc - 1, argv + 1, &error);
  emu_memory_destroy(run.memory);
  if (!ok)
    fprintf(stderr, "%s\n", error.message);
  return ok ? 0 : 1;
}
