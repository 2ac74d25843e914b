// numbering.h: finding the distinct keys of a list.
#ifndef GABBRO_LIB_REFERENCE_NUMBERING_H
#define GABBRO_LIB_REFERENCE_NUMBERING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Keys, numbered in order of first appearance.
typedef struct {
  uint32_t *numbers; // Of each key given.
  int64_t *keys;     // Of each number.
  size_t count;
} Numbering;

// Takes a zeroed numbering, which needs releasing even if memory runs out and this is false.
bool number_keys(const int64_t *keys, size_t count, Numbering *numbering);
void numbering_release(Numbering *numbering);

#endif
