// jobs.h: the four jobs that MIGraphX runs, call for call. Each has a context of its own.
#ifndef CLIENT_JOBS_H
#define CLIENT_JOBS_H

#include <mlir-c/Dialect/MIGraphX.h>
#include <mlir-c/Dialect/Rock.h>

enum { MAX_CANDIDATES = 128, MAX_STRING = 512, MAX_PREFILLS = 8, MAX_TEXT = 4096 };

typedef struct {
  char text[MAX_TEXT];
} Text;

typedef struct {
  void (*build)(MlirModule module, const void *graph);
  const void *graph;
  Text diagnostics;
} Job;

typedef struct {
  unsigned count; // Of which the first MAX_CANDIDATES are kept.
  char strings[MAX_CANDIDATES][MAX_STRING];
  char key[ROCMLIR_TUNING_KEY_BUFSZ];
  struct {
    double context, high_level, space; // Building the IR counts for none.
  } seconds;
} Listing;

typedef struct {
  char *code; // The caller releases it with free().
  size_t size;
  uint32_t attrs[3];
  bool was_in_table;
  size_t prefill_count, prefill_indices[MAX_PREFILLS];
  int prefill_values[MAX_PREFILLS];
} Binary;

// The registry, the thread pool and the tuning table, which all jobs share.
void jobs_start(void);
void jobs_end(void);
MlirRockTuningTable jobs_table(void);

bool job_list(Job *job, RocmlirTuningParamSetKind kind, Listing *out_listing);
bool job_is_fusible(Job *job, const char *string);
// With no string in the options it is the table's that counts.
bool job_compile(Job *job, MlirMIGraphXBackendOptions options, Binary *out_binary);
void job_dump(Job *job, Text *out_text);

#endif
