#include "jobs.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/Diagnostics.h>
#include <mlir-c/RegisterRocMLIR.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

_Static_assert(MLIR_MIGRAPHX_DIALECT_API_VERSION == 5, "MIGraphX takes no other version");

static MlirDialectRegistry registry;
static MlirLlvmThreadPool pool;
static MlirRockTuningTable table;

void jobs_start(void) {
  registry = mlirDialectRegistryCreate();
  mlirRegisterRocMLIRDialects(registry);
  mlirRegisterRocMLIRPasses();
  pool = mlirLlvmThreadPoolCreate();
  table = mlirRockTuningTableCreate();
}

void jobs_end(void) {
  mlirRockTuningTableDestroy(table);
  mlirLlvmThreadPoolDestroy(pool);
  mlirDialectRegistryDestroy(registry);
}

MlirRockTuningTable jobs_table(void) { return table; }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void append(MlirStringRef part, void *user) {
  char *text = ((Text *)user)->text;
  size_t length = strlen(text);
  snprintf(text + length, MAX_TEXT - length, "%.*s", (int)part.length, part.data);
}

static MlirLogicalResult log_diagnostic(MlirDiagnostic diagnostic, void *user) {
  if (mlirDiagnosticGetSeverity(diagnostic) == MlirDiagnosticError)
    mlirDiagnosticPrint(diagnostic, append, user);
  for (intptr_t i = 0; i < mlirDiagnosticGetNumNotes(diagnostic); i++)
    mlirDiagnosticPrint(mlirDiagnosticGetNote(diagnostic, i), append, user);
  return mlirLogicalResultSuccess();
}

typedef struct {
  MlirContext context;
  MlirModule module;
  MlirDiagnosticHandlerID handler;
  double seconds;
} Program;

static Program program_open(Job *job) {
  double start = now();
  Program p = {mlirContextCreateWithRegistry(registry, false)};
  p.module = mlirModuleCreateEmpty(mlirLocationUnknownGet(p.context));
  job->diagnostics.text[0] = 0;
  p.handler =
      mlirContextAttachDiagnosticHandler(p.context, log_diagnostic, &job->diagnostics, NULL);
  mlirContextSetThreadPool(p.context, pool);
  mlirContextLoadAllAvailableDialects(p.context);
  p.seconds = now() - start;
  job->build(p.module, job->graph);
  return p;
}

static void program_close(Program *p) {
  double start = now();
  mlirContextDetachDiagnosticHandler(p->context, p->handler);
  mlirModuleDestroy(p->module);
  mlirContextDestroy(p->context);
  p->seconds += now() - start;
}

// The high-level pipeline if there are no options.
static bool run(const Program *p, const MlirMIGraphXBackendOptions *options) {
  MlirPassManager manager = mlirPassManagerCreate(p->context);
  if (options)
    mlirMIGraphXAddBackendPipeline(manager, options); // MIGraphX ignores the result.
  else
    mlirMIGraphXAddHighLevelPipeline(manager);
  MlirLogicalResult result = mlirPassManagerRunOnOp(manager, mlirModuleGetOperation(p->module));
  mlirPassManagerDestroy(manager);
  return !mlirLogicalResultIsFailure(result);
}

static bool list(MlirModule module, RocmlirTuningParamSetKind kind, Listing *listing) {
  MlirRockTuningSpace space = mlirRockTuningSpaceCreate(module, kind);
  listing->count = mlirRockTuningGetNumParams(space);
  bool ok = listing->count > 0;
  for (unsigned i = 0; ok && i < listing->count && i < MAX_CANDIDATES; i++) {
    MlirRockTuningParam param = mlirRockTuningParamCreate();
    ok = mlirRockTuningParamGet(space, i, param) &&
         mlirRockTuningParamToString(param, listing->strings[i], MAX_STRING) < MAX_STRING;
    mlirRockTuningParamDestroy(param);
  }
  ok = ok && mlirRockTuningGetKey(module, listing->key, sizeof listing->key) < sizeof listing->key;
  mlirRockTuningSpaceDestroy(space);
  return ok;
}

bool job_list(Job *job, RocmlirTuningParamSetKind kind, Listing *out_listing) {
  Program p = program_open(job);
  mlirOperationPrint(mlirModuleGetOperation(p.module), append, &(Text){""});
  double start = now();
  bool ok = run(&p, NULL);
  double middle = now();
  ok = ok && list(p.module, kind, out_listing);
  out_listing->seconds.high_level = middle - start;
  out_listing->seconds.space = now() - middle;
  program_close(&p);
  out_listing->seconds.context = p.seconds;
  return ok;
}

bool job_is_fusible(Job *job, const char *string) {
  Program p = program_open(job);
  bool ok = run(&p, NULL) && mlirIsModuleFusible(p.module, mlirStringRefCreateFromCString(string));
  program_close(&p);
  return ok;
}

static bool read_binary(MlirModule module, Binary *binary) {
  if (!mlirGetBinary(module, &binary->size, NULL))
    return false;
  binary->code = malloc(binary->size);
  if (!binary->code || !mlirGetBinary(module, NULL, binary->code))
    return false;
  mlirGetKernelAttrs(module, binary->attrs);
  binary->prefill_count = mlirGetNumPrefillArgs(module);
  if (binary->prefill_count == 0 || binary->prefill_count > MAX_PREFILLS)
    return binary->prefill_count == 0;
  MlirAttribute values[MAX_PREFILLS];
  mlirGetPrefillArgsInfo(module, binary->prefill_indices, values, binary->prefill_count);
  for (size_t i = 0; i < binary->prefill_count; i++)
    binary->prefill_values[i] = (int)mlirFloatAttrGetValueDouble(values[i]);
  return true;
}

bool job_compile(Job *job, MlirMIGraphXBackendOptions options, Binary *out_binary) {
  Program p = program_open(job);
  bool ok = run(&p, NULL);
  *out_binary = (Binary){.was_in_table = ok && mlirRockTuningSetFromTable(table, p.module)};
  if (ok && options.perfConfig)
    mlirRockTuningSetFromStr(p.module, mlirStringRefCreateFromCString(options.perfConfig));
  ok = ok && run(&p, &options) && read_binary(p.module, out_binary);
  program_close(&p);
  return ok;
}

void job_dump(Job *job, Text *out_text) {
  Program p = program_open(job);
  out_text->text[0] = 0;
  mlirOperationPrint(mlirModuleGetOperation(p.module), append, out_text);
  program_close(&p);
}
