#include "lib/reference/numbering.h"

#include "base/util.h"

#include <stdlib.h>

bool number_keys(const int64_t *keys, size_t count, Numbering *numbering) {
  int bits = log2_of((int64_t)count) + 2;
  size_t mask = ((size_t)1 << bits) - 1;
  uint32_t *table = calloc(mask + 1, sizeof *table); // A number plus one, or 0.
  numbering->numbers = calloc(count, sizeof *numbering->numbers);
  numbering->keys = calloc(count, sizeof *numbering->keys);
  bool ok = table && numbering->numbers && numbering->keys;
  for (size_t i = 0; ok && i < count; i++) {
    size_t slot = (uint64_t)keys[i] * 0x9E3779B97F4A7C15ULL >> (64 - bits);
    while (table[slot] != 0 && numbering->keys[table[slot] - 1] != keys[i])
      slot = (slot + 1) & mask;
    if (table[slot] == 0) {
      numbering->keys[numbering->count++] = keys[i];
      table[slot] = (uint32_t)numbering->count;
    }
    numbering->numbers[i] = table[slot] - 1;
  }
  free(table);
  return ok;
}

void numbering_release(Numbering *numbering) {
  free(numbering->numbers);
  free(numbering->keys);
}
