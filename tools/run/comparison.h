// comparison.h: one output, element by element, against what the reference allows.
#ifndef GABBRO_TOOLS_RUN_COMPARISON_H
#define GABBRO_TOOLS_RUN_COMPARISON_H

#include "lib/reference/reference.h"
#include "tools/run/buffers.h"

#include <stdio.h>

typedef struct {
  int64_t offset;
  ReferenceValue expected;
  // Beyond the bounds for a wrong element, and from the reference's value for a right one.
  double distance;
  bool is_wrong;
} Finding;

// Starts as {buffer, values}, with the rest zero.
typedef struct {
  const Buffer *buffer;
  const GabbroValue *values;
  int64_t checked, wrong;
  int64_t filled;     // Of the wrong ones, those that still hold the fill.
  int64_t non_finite; // Of the right ones, those that are NaN or infinite as the reference is.
  int64_t unbounded;  // Of the right ones, those of which the reference can say nothing.
  Finding worst;      // The same in whatever order the elements come.
} Comparison;

ReferenceSink comparison_sink(Comparison *comparison);

// A phrase, without a newline: the counts and the worst element.
void comparison_print(const Comparison *comparison, FILE *stream);

bool element_holds_fill(const Buffer *buffer, int64_t offset);

// As "c[0, 5, 7]".
void element_print_name(const Buffer *buffer, const GabbroValue *values, int64_t offset,
                        FILE *stream);

#endif
