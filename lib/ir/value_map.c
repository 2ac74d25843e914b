#include "lib/ir/value_map.h"

#include "lib/ir/query.h"

static ValueMapEntry *slot_of(const ValueMap *map, const void *key) {
  size_t i = (size_t)((uintptr_t)key * 0x9E3779B97F4A7C15ULL >> 32) % map->capacity;
  while (map->entries[i].key && map->entries[i].key != key)
    i = (i + 1) % map->capacity;
  return &map->entries[i];
}

void value_map_put(ValueMap *map, MlirValue key, const void *data) {
  if (2 * map->count >= map->capacity) {
    ValueMap old = *map;
    map->capacity = old.capacity ? 4 * old.capacity : 64;
    map->entries = ARENA_NEW(map->arena, ValueMapEntry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
      if (old.entries[i].key)
        *slot_of(map, old.entries[i].key) = old.entries[i];
  }
  ValueMapEntry *entry = slot_of(map, key.ptr);
  map->count += !entry->key;
  *entry = (ValueMapEntry){key.ptr, data};
}

const void *value_map_get(const ValueMap *map, MlirValue key) {
  return map->capacity ? slot_of(map, key.ptr)->data : NULL;
}

void value_map_replace(ValueMap *map, MlirValue key, MlirValue value) {
  value_map_put(map, key, value.ptr);
}

MlirValue value_map_lookup(const ValueMap *map, MlirValue key) {
  const void *data = value_map_get(map, key);
  return data ? (MlirValue){data} : key;
}

static void look_up_operands(const ValueMap *map, MlirOperation op) {
  for (int i = 0; i < ir_operand_count(op); i++)
    mlirOperationSetOperand(op, i, value_map_lookup(map, ir_operand(op, i)));
  for (int region = 0; ir_is(op, "scf.if") && region < 2; region++) {
    FOR_EACH_OP(inner, ir_region(op, region)) { look_up_operands(map, inner); }
  }
}

MlirOperation value_map_clone(ValueMap *map, Builder *b, MlirOperation op) {
  MlirOperation clone = mlirOperationClone(op);
  ir_insert(b, clone);
  look_up_operands(map, clone);
  for (int i = 0; i < ir_result_count(op); i++)
    value_map_replace(map, ir_result(op, i), ir_result(clone, i));
  return clone;
}
