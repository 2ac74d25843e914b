// command.c: `gabbro profile`, which times a problem or a list of them on a GPU.
#include "tools/command.h"

#include "base/error.h"
#include "tools/problem/batch.h"
#include "tools/profile/report.h"
#include "tools/run/trial.h"

typedef struct {
  const char *device;
  bool json;
  ContestFlags contest;
  ProblemFlags problem;
  BatchFlags batch;
} Flags;

static const Option options[] = {
    {"device", OPTION_STRING, offsetof(Flags, device), "hip[:N]|cuda[:N]",
     "Default: the first GPU, or with --arch the first that can run the code"},
    {"all-configs", OPTION_INT, offsetof(Flags, contest.limit), "N",
     "Rank the cost model's first N configurations, or all without N. Fields given in --config "
     "restrict them",
     1, 1000000, .implied = "1000000"},
    {"verify", OPTION_BOOL, offsetof(Flags, contest.verify), NULL,
     "Also check each kernel against the CPU reference"},
    {"time", OPTION_INT, offsetof(Flags, contest.stopwatch.milliseconds), "MS",
     "About how long to run each kernel, its warm-up included. Default: 40", 1, 600000},
    {"sets", OPTION_INT, offsetof(Flags, contest.stopwatch.sets), "N",
     "Sets of buffers to rotate through. Default: 512 MiB of them, from 2 to 256", 1,
     STOPWATCH_MAX_SETS},
    {"scalar", OPTION_LIST, offsetof(Flags, contest.scalars), "NAME=N",
     "The value of a scalar argument, such as m=37. Default: its maximum"},
    {"seed", OPTION_INT, offsetof(Flags, contest.stopwatch.seed), "S", "For the data. Default: 1",
     0, INT64_MAX},
    {"json", OPTION_BOOL, offsetof(Flags, json), NULL, "Print a line of JSON for each result"},
    {"progress", OPTION_BOOL, offsetof(Flags, contest.progress), NULL,
     "Name each configuration on stderr before it runs"},
    {NULL, OPTION_GROUP, offsetof(Flags, problem), .help = "Problem", .group = problem_options},
    {NULL, OPTION_GROUP, offsetof(Flags, batch), .help = "Lists", .group = batch_options},
    {0},
};

typedef struct {
  Flags flags;
  GabbroDevice *gpu;
} Profiler;

static const char *fault_of(const Entrant *entrant) {
  return entrant->fault ? entrant->fault : "out of memory";
}

static bool report_failures(const Contest *contest, bool ranked, GabbroError *error) {
  if (contest->failures == 0)
    return true;
  if (!ranked)
    return fail(error, "%s: %s", contest->entrants[0].config, fault_of(&contest->entrants[0]));
  for (int i = contest->count - contest->failures; i < contest->count; i++)
    fprintf(stderr, "failed: %s: %s\n", contest->entrants[i].config,
            fault_of(&contest->entrants[i]));
  if (contest->skipped > 0)
    return fail(error, "the GPU stopped answering, so the last %d of %d configurations did not run",
                contest->skipped, contest->count + contest->skipped);
  return fail(error, "%d of %d configurations failed", contest->failures, contest->count);
}

static bool profile(const Profiler *profiler, const Problem *problem, ReportSubject subject,
                    GabbroError *error) {
  const Flags *flags = &profiler->flags;
  bool ranked = flags->contest.limit > 0;
  subject.device = gabbro_device_info(profiler->gpu);
  Contest contest;
  bool ok = contest_run(profiler->gpu, problem, &flags->contest, &contest, error);
  if (ok && flags->json)
    ok = report_print_json(&subject, &contest, stdout, error);
  else if (ok)
    report_print_text(&subject, &contest, ranked, stdout);
  fflush(stdout);
  ok = ok && report_failures(&contest, ranked, error);
  contest_release(&contest);
  return ok;
}

static bool profile_item(const BatchItem *item, const void *user, FILE *report,
                         GabbroError *error) {
  (void)report;
  ReportSubject subject = {.problem = item->key, .source = item->source, .line = item->line};
  return profile(user, item->problem, subject, error);
}

static void print_caption(const Profiler *profiler) {
  if (!profiler->flags.json)
    report_print_caption(gabbro_device_info(profiler->gpu), stdout);
}

static bool profile_one(const Profiler *profiler, GabbroError *error) {
  const ProblemFlags *flags = &profiler->flags.problem;
  char key[PROBLEM_KEY_BYTES];
  Problem problem;
  if ((!flags->file && !problem_flags_key(flags, key, error)) ||
      !problem_open(flags, &problem, error))
    return false;
  print_caption(profiler);
  ReportSubject subject = {.problem = flags->file ? file_display_name(flags->file) : key};
  bool ok = profile(profiler, &problem, subject, error);
  problem_close(&problem);
  return ok;
}

static bool profile_list(const Profiler *profiler, GabbroError *error) {
  print_caption(profiler);
  return batch_run_in_turn(&profiler->flags.batch, &profiler->flags.problem, profile_item, profiler,
                           error);
}

static bool open_gpu(Profiler *profiler, GabbroError *error) {
  const char *id = profiler->flags.device, *arch = profiler->flags.problem.target.arch;
  if (arch && !id ? !gabbro_device_open_for(arch, &profiler->gpu, error)
                  : !trial_open_gpu(id, &profiler->gpu, error))
    return false;
  if (profiler->gpu && !device_is_emulated(profiler->gpu))
    return true;
  if (id)
    return fail(error, "timing needs a GPU; `gabbro run --stats` prints what the emulator counts");
  return fail(error, "timing needs a GPU, and none%s%s is attached; see `gabbro devices`",
              arch ? " for " : "", arch ? arch : "");
}

static bool run(const void *values, GabbroError *error) {
  Profiler profiler = {*(const Flags *)values};
  Flags *flags = &profiler.flags;
  bool ok = batch_check_flags(&flags->batch, error) && open_gpu(&profiler, error);
  if (ok) {
    flags->contest.threads = (int)flags->batch.jobs;
    flags->problem.target.attached = gabbro_device_info(profiler.gpu);
    ok = (flags->batch.path ? profile_list : profile_one)(&profiler, error);
  }
  gabbro_device_close(profiler.gpu);
  return ok;
}

const Command profile_command = {
    .name = "profile",
    .usage = "(PROBLEM | --problems FILE) [flags]",
    .summary = "Time a kernel on a GPU, or rank its configurations",
    .options = options,
    .flags_size = sizeof(Flags),
    .defaults = &(const Flags){.contest.stopwatch = {.milliseconds = 40, .seed = 1}},
    .run = run,
};
