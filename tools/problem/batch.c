#include "tools/problem/batch.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/util.h"
#include "tools/problem/list.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum { MAX_JOBS = 256 };

const Option batch_options[] = {
    {"problems", OPTION_STRING, offsetof(BatchFlags, path), "FILE",
     "A list of problems, one a line, as rocmlir-gen flags or in rocMLIR's list syntax"},
    {"j|jobs", OPTION_INT, offsetof(BatchFlags, jobs), "N",
     "Problems to work on at a time; for profile, configurations to compile at a time. Default: "
     "one for each processor",
     1, MAX_JOBS},
    {"data-type", OPTION_COMMA_LIST, offsetof(BatchFlags, data_types), "TYPE,...",
     "What a list line without a type stands for. Default: f32,f16,i8 for a GEMM, and else every "
     "type that the operation takes"},
    {0},
};

typedef struct {
  bool done, ok;
  char *text; // What follows "FILE:LINE: ". NULL if memory ran out.
} Outcome;

typedef struct {
  const char *source;
  ProblemList list;
  BatchWork *work;
  const void *user;
  bool in_turn;
  int job_count;
  pthread_mutex_t mutex; // Guards the rest.
  Outcome *outcomes;
  int printed, failures;
} Batch;

bool batch_check_flags(const BatchFlags *flags, GabbroError *error) {
  if (!flags->path && (flags->jobs || flags->data_types.count))
    return fail(error, "%s needs --problems", flags->jobs ? "-j" : "--data-type");
  for (int i = 0; i < flags->data_types.count; i++) {
    GabbroType type = GABBRO_TYPE_NONE;
    if (!options_parse_type(flags->data_types.items[i], &type, error))
      return fail_in(error, "--data-type");
  }
  return true;
}

static bool work_on(const Batch *batch, const ListEntry *entry, const char *key, FILE *report,
                    GabbroError *error) {
  char name[32];
  int length = snprintf(name, sizeof name, "%04d", entry->line);
  if (entry->variant)
    snprintf(name + length, sizeof name - (size_t)length, "-%d", entry->variant);
  Problem problem;
  if (!problem_open(&entry->flags, &problem, error))
    return false;
  BatchItem item = {&problem, name, batch->job_count, key, batch->source, entry->line};
  bool ok = batch->work(&item, batch->user, report, error);
  problem_close(&problem);
  return ok;
}

static bool run_entry(const Batch *batch, const ListEntry *entry, char **out_text,
                      GabbroError *error) {
  if (entry->refusal)
    return fail(error, "%s", entry->refusal);
  char key[PROBLEM_KEY_BYTES];
  if (!problem_flags_key(&entry->flags, key, error))
    return false;
  size_t size = 0;
  FILE *report = open_memstream(out_text, &size);
  if (!report)
    return fail(error, "out of memory");
  fprintf(report, "%s: ", key);
  bool ok = work_on(batch, entry, key, report, error) || fail_in(error, "%s", key);
  return (fclose(report) == 0 || fail(error, "out of memory")) && ok;
}

static Outcome outcome_of(const Batch *batch, const ListEntry *entry) {
  GabbroError error;
  Outcome outcome = {.done = true};
  outcome.ok = run_entry(batch, entry, &outcome.text, &error);
  if (!outcome.ok) {
    free(outcome.text);
    if (asprintf(&outcome.text, "error: %s", error.message) < 0)
      outcome.text = NULL;
  }
  return outcome;
}

// Prints the outcomes that no earlier problem is holding up.
static void print_ready(Batch *batch) {
  for (; batch->printed < batch->list.count; batch->printed++) {
    Outcome *outcome = &batch->outcomes[batch->printed];
    if (!outcome->done)
      return;
    FILE *stream = outcome->ok ? stdout : stderr;
    if (!outcome->ok || !batch->in_turn)
      fprintf(stream, "%s:%d: %s\n", batch->source, batch->list.entries[batch->printed].line,
              outcome->text ? outcome->text : "error: out of memory");
    fflush(stream);
    free(outcome->text);
    batch->failures += !outcome->ok;
  }
}

// A problem's failure is its outcome, and does not stop the others.
static bool do_entry(int64_t index, void *user, GabbroError *error) {
  (void)error;
  Batch *batch = user;
  Outcome outcome = outcome_of(batch, &batch->list.entries[index]);
  pthread_mutex_lock(&batch->mutex);
  batch->outcomes[index] = outcome;
  print_ready(batch);
  pthread_mutex_unlock(&batch->mutex);
  return true;
}

static int processor_count(void) {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0 ? min_int(CPU_COUNT(&set), MAX_JOBS) : 1;
}

static bool run_list(const BatchFlags *flags, const ProblemFlags *base, Batch batch,
                     GabbroError *error) {
  const char *stray = base->file ? base->file : base->operation.given;
  if (stray)
    return fail(error, "'%s' cannot be used with --problems, whose lines describe the problems",
                stray);
  batch.source = file_display_name(flags->path);
  batch.mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  if (!batch_check_flags(flags, error) ||
      !problem_list_read(flags->path, base, &flags->data_types, &batch.list, error))
    return false;
  int count = batch.list.count;
  batch.job_count =
      batch.in_turn ? 1 : min_int(flags->jobs ? (int)flags->jobs : processor_count(), count);
  batch.outcomes = calloc((size_t)count, sizeof *batch.outcomes);
  bool ok = batch.outcomes ? parallel_for(count, batch.job_count, do_entry, &batch, error)
                           : fail(error, "out of memory");
  free(batch.outcomes);
  problem_list_destroy(&batch.list);
  if (batch.failures > 0)
    return fail(error, "%d of %d problems failed", batch.failures, count);
  if (ok && !batch.in_turn)
    printf("%d of %d problems passed\n", count, count);
  return ok;
}

bool batch_run(const BatchFlags *flags, const ProblemFlags *base, BatchWork *work, const void *user,
               GabbroError *error) {
  return run_list(flags, base, (Batch){.work = work, .user = user}, error);
}

bool batch_run_in_turn(const BatchFlags *flags, const ProblemFlags *base, BatchWork *work,
                       const void *user, GabbroError *error) {
  return run_list(flags, base, (Batch){.work = work, .user = user, .in_turn = true}, error);
}
