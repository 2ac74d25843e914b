// opt.c: `gabbro opt`, which runs chosen passes on a module.
#include "base/error.h"
#include "lib/ir/context.h"
#include "passes/pipeline.h"
#include "tools/command.h"
#include "tools/files.h"
#include "tools/module_io.h"
#include "tools/spelling.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PIPELINE_BYTES = 4096 };

static const char separator[] = "// -----";

typedef struct {
  const char *input, *output, *pipeline;
  bool split, verify_each;
  OptionList passes; // Flags as they were written: "--cse", "--canonicalize=top-down".
  PassFlags pass_flags;
} Flags;

static const Option options[] = {
    {NULL, OPTION_POSITIONAL, offsetof(Flags, input), "FILE", "The module. Default: stdin"},
    {"o", OPTION_STRING, offsetof(Flags, output), "FILE", "Where it goes. Default: stdout"},
    {"pass-pipeline|p", OPTION_STRING, offsetof(Flags, pipeline), "PIPELINE",
     "The passes in MLIR's syntax: builtin.module(cse,gpu.module(canonicalize))"},
    {"split-input-file", OPTION_BOOL, offsetof(Flags, split), NULL,
     "Treat the parts between `// -----` lines as modules of their own"},
    {"verify-each", OPTION_BOOL, offsetof(Flags, verify_each), NULL,
     "Verify the IR after each pass. Default: true"},
    {NULL, OPTION_GROUP, offsetof(Flags, pass_flags), .help = "Debugging", .group = pass_options},
    {0},
};

static bool take_pass(void *values, const char *argument, GabbroError *error) {
  OptionList *passes = &((Flags *)values)->passes;
  if (passes->count == OPTION_MAX_ITEMS)
    return fail(error, "more than %d passes; use --pass-pipeline", OPTION_MAX_ITEMS);
  passes->items[passes->count++] = argument;
  return true;
}

static bool add_pipeline(MlirOpPassManager manager, const char *text, GabbroError *complaint) {
  complaint->message[0] = '\0';
  return mlirLogicalResultIsSuccess(mlirOpPassManagerAddPipeline(
      manager, mlirStringRefCreateFromCString(text), ir_append_to_error, complaint));
}

static bool refuse_unknown_pass(const char *flag, const char *name, GabbroError *error) {
  Spelling spelling = spelling_start(name, strcspn(name, "="));
  for (int i = 0; pipeline_pass_name(i); i++)
    spelling_offer(&spelling, pipeline_pass_name(i), strlen(pipeline_pass_name(i)));
  if (spelling.best)
    return fail(error, "unknown pass '%s'; did you mean '--%s'?", flag, spelling.best);
  return options_refuse_unknown(options, flag, error);
}

// Adds the pass that a flag names, under the operation that it runs on.
static bool add_pass(MlirOpPassManager manager, const char *flag, GabbroError *error) {
  const char *name = flag + strspn(flag, "-");
  if (strcmp(name, "tosa-to-rock") == 0)
    name = "gabbro-import-tosa";
  int length = (int)strcspn(name, "=");
  if (length == 0 || strcspn(name, "(){},") < (size_t)length)
    return refuse_unknown_pass(flag, name, error);
  char text[MAX_PIPELINE_BYTES];
  if (snprintf(text, sizeof text, "%.*s{%s}", length, name,
               name[length] ? name + length + 1 : "") >= (int)sizeof text)
    return fail(error, "a pass's options take more than %d bytes", MAX_PIPELINE_BYTES);
  GabbroError complaint;
  if (add_pipeline(manager, text, &complaint))
    return true;
  if (strstr(complaint.message, "does not refer to a registered pass"))
    return refuse_unknown_pass(flag, name, error);
  // The C API tells which operation a pass is for only in this message.
  static const char marker[] = "restricted to '";
  const char *anchor = strstr(complaint.message, marker);
  if (anchor) {
    anchor += strlen(marker);
    MlirStringRef anchor_name = mlirStringRefCreate(anchor, strcspn(anchor, "'"));
    if (add_pipeline(mlirOpPassManagerGetNestedUnder(manager, anchor_name), text, &complaint))
      return true;
  }
  return fail(error, "%s: %s", flag, complaint.message);
}

static bool add_passes(MlirPassManager manager, const Flags *flags, GabbroError *error) {
  MlirOpPassManager top = mlirPassManagerGetAsOpPassManager(manager);
  for (int i = 0; i < flags->passes.count; i++)
    if (!add_pass(top, flags->passes.items[i], error))
      return false;
  if (!flags->pipeline)
    return true;
  if (flags->passes.count > 0)
    return fail(error, "--pass-pipeline cannot be used with %s", flags->passes.items[0]);
  if (strlen(flags->pipeline) > MAX_PIPELINE_BYTES)
    return fail(error, "--pass-pipeline is longer than %d bytes", MAX_PIPELINE_BYTES);
  GabbroError complaint = {""};
  return mlirLogicalResultIsSuccess(
             mlirParsePassPipeline(top, mlirStringRefCreateFromCString(flags->pipeline),
                                   ir_append_to_error, &complaint)) ||
         fail(error, "--pass-pipeline: %s", complaint.message);
}

typedef struct {
  const Flags *flags;
  const char *source_name;
  MlirContext context;
  MlirPassManager manager;
  FILE *output;
} Job;

static bool transform(const Job *job, const char *text, size_t size, GabbroError *error) {
  MlirModule module;
  if (!ir_parse(job->context, text, size, job->source_name, &module, error))
    return false;
  bool ok = module_run_passes(module, job->manager, error);
  if (ok)
    module_print(module, &job->flags->pass_flags.print, job->output);
  mlirModuleDestroy(module);
  return ok;
}

static char *find_separator(char *text, const char *start) {
  char *found = strstr(text, separator);
  while (found && found != start && found[-1] != '\n')
    found = strstr(found + 1, separator);
  return found;
}

// Tries every part, and prints each one's error. A part is parsed behind as many newlines as come
// before it in the file, written over the parts that are done, so that messages have its lines.
static bool transform_parts(const Job *job, FileData *text, GabbroError *error) {
  int parts = 0;
  int failures = 0;
  size_t lines_before = 0;
  for (char *part = text->data; part; parts++) {
    char *next = find_separator(part + (parts > 0), text->data);
    char *end = next ? next : text->data + text->size;
    char *padded = memset(part - lines_before, '\n', lines_before);
    if (parts > 0)
      fprintf(job->output, "%s\n", separator);
    if (!transform(job, padded, (size_t)(end - padded), error)) {
      fprintf(stderr, "error: %s\n", error->message);
      failures++;
    }
    for (const char *c = part; c < end; c++)
      lines_before += *c == '\n';
    part = next;
  }
  return failures == 0 || fail(error, "%d of %d parts failed", failures, parts);
}

static bool transform_file(Job *job, const char *path, GabbroError *error) {
  FileData input;
  if (!file_read_text(path, IR_MAX_TEXT_BYTES, &input, error))
    return false;
  FileData output = {0};
  job->output = open_memstream(&output.data, &output.size);
  bool ok = job->output || fail(error, "out of memory");
  if (ok) {
    ok = job->flags->split ? transform_parts(job, &input, error)
                           : transform(job, input.data, input.size, error);
    ok = (fclose(job->output) == 0 || fail(error, "out of memory")) && ok;
  }
  ok = ok && file_write_text(job->flags->output, output.data, error);
  free(output.data);
  free(input.data);
  return ok;
}

static bool run(const void *values, GabbroError *error) {
  const Flags *flags = values;
  const char *path = flags->input ? flags->input : "-";
  pipeline_register_passes();
  Job job = {flags, file_display_name(path), ir_context_create()};
  job.manager = mlirPassManagerCreateOnOperation(job.context,
                                                 mlirStringRefCreateFromCString("builtin.module"));
  bool ok = add_passes(job.manager, flags, error);
  if (ok) {
    mlirPassManagerEnableVerifier(job.manager, flags->verify_each);
    pass_flags_apply(&flags->pass_flags, job.manager);
    ok = transform_file(&job, path, error);
  }
  mlirPassManagerDestroy(job.manager);
  mlirContextDestroy(job.context);
  return ok;
}

static void print_passes(FILE *stream) {
  fprintf(stream, "\nPasses, in the pipeline's order:\n");
  for (int i = 0; pipeline_pass_name(i); i++)
    fprintf(stream, "  --%-27s %s\n", pipeline_pass_name(i), pipeline_pass_description(i));
  fprintf(stream, "\nUpstream's passes are flags too, such as --cse; --PASS=OPTIONS gives a pass "
                  "its options.\n--tosa-to-rock is rocMLIR's name for --gabbro-import-tosa.\n");
}

const Command opt_command = {
    .name = "opt",
    .link_name = "rocmlir-opt",
    .usage = "[--PASS]... [flags] [FILE]",
    .summary = "Run chosen passes on a module",
    .options = options,
    .flags_size = sizeof(Flags),
    .defaults = &(Flags){.output = "-", .verify_each = true},
    .run = run,
    .other_flag = take_pass,
    .print_more_help = print_passes,
};
