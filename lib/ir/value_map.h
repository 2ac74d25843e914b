// value_map.h: what a pass knows about each value, and cloning operations with it.
#ifndef GABBRO_LIB_IR_VALUE_MAP_H
#define GABBRO_LIB_IR_VALUE_MAP_H

#include "lib/ir/arena.h"
#include "lib/ir/builder.h"

typedef struct {
  const void *key, *data;
} ValueMapEntry;

typedef struct {
  Arena *arena; // The only field to initialise.
  ValueMapEntry *entries;
  size_t count, capacity;
} ValueMap;

void value_map_put(ValueMap *map, MlirValue key, const void *data);
const void *value_map_get(const ValueMap *map, MlirValue key); // NULL if absent.

// For a map from values to values, in which an absent value stands for itself.
void value_map_replace(ValueMap *map, MlirValue key, MlirValue value);
MlirValue value_map_lookup(const ValueMap *map, MlirValue key);

// Clones `op` with its operands looked up, and maps its results to the clone's. So are the values
// from outside that an scf.if uses.
MlirOperation value_map_clone(ValueMap *map, Builder *b, MlirOperation op);

#endif
