// The table of the fastest tuning string for each key.
#include <math.h>
#include <mlir-c/Dialect/Rock.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  char *key, *string;
  float time;
} Entry;

typedef struct {
  pthread_mutex_t lock;
  void *entries; // A tsearch() tree.
} Table;

static int by_key(const void *x, const void *y) {
  return strcmp(((const Entry *)x)->key, ((const Entry *)y)->key);
}

static void destroy_entry(void *data) {
  Entry *entry = data;
  free(entry->key);
  free(entry->string);
  free(entry);
}

MlirRockTuningTable mlirRockTuningTableCreate(void) {
  Table *table = malloc(sizeof *table);
  if (table)
    *table = (Table){PTHREAD_MUTEX_INITIALIZER};
  return (MlirRockTuningTable){table};
}

void mlirRockTuningTableDestroy(MlirRockTuningTable table) {
  Table *t = table.ptr;
  if (!t)
    return;
  tdestroy(t->entries, destroy_entry);
  pthread_mutex_destroy(&t->lock);
  free(t);
}

static char *copy(MlirStringRef text) { return strndup(text.length ? text.data : "", text.length); }

bool mlirRockTuningUpdateTable(MlirRockTuningTable table, MlirStringRef problemKey,
                               MlirStringRef perfStr, float time) {
  Table *t = table.ptr;
  Entry *entry = t && !isnan(time) ? malloc(sizeof *entry) : NULL;
  if (!entry)
    return false;
  *entry = (Entry){copy(problemKey), copy(perfStr), time};
  pthread_mutex_lock(&t->lock);
  Entry **kept = entry->key && entry->string ? tsearch(entry, &t->entries, by_key) : NULL;
  bool is_new = kept && *kept == entry, is_faster = kept && time < (*kept)->time;
  if (is_faster) {
    Entry slower = **kept;
    **kept = *entry;
    *entry = slower;
  }
  pthread_mutex_unlock(&t->lock);
  if (!is_new)
    destroy_entry(entry);
  return is_new || is_faster;
}

bool mlirRockTuningSetFromTable(MlirRockTuningTable table, MlirModule module) {
  Table *t = table.ptr;
  char key[ROCMLIR_TUNING_KEY_BUFSZ];
  if (!t || mlirRockTuningGetKey(module, key, sizeof key) >= sizeof key)
    return false;
  pthread_mutex_lock(&t->lock);
  Entry **kept = tfind(&(Entry){key}, &t->entries, by_key);
  bool ok =
      kept && mlirRockTuningSetFromStr(module, mlirStringRefCreateFromCString((*kept)->string));
  pthread_mutex_unlock(&t->lock);
  return ok;
}
