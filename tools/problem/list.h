// list.h: reading a list of problems, one a line.
//
// A line with --operation is rocmlir-gen's flags and stands for one problem. Any other is in
// rocMLIR's list syntax, where an omitted type, transpose, direction or layout stands for every
// value.
#ifndef GABBRO_TOOLS_PROBLEM_LIST_H
#define GABBRO_TOOLS_PROBLEM_LIST_H

#include "tools/problem/flags.h"

enum { LIST_MAX_BYTES = 16 << 20, LIST_MAX_ENTRIES = 100000, LIST_MAX_WORDS = 256 };

typedef struct {
  int line;      // Where it starts, from 1.
  int variant;   // From 1 among the problems of a line that stands for several; else 0.
  char *refusal; // Why the line could not be read, or NULL.
  ProblemFlags flags;
} ListEntry;

typedef struct {
  FileData text; // The entries' strings point into it.
  ListEntry *entries;
  int count, capacity;
} ProblemList;

// Each line starts from `base`. `types`, unless it is empty, replaces the operation's own list of
// types. A line that cannot be read is an entry too: only trouble with the whole file is an error.
bool problem_list_read(const char *path, const ProblemFlags *base, const OptionList *types,
                       ProblemList *out_list, GabbroError *error);
void problem_list_destroy(ProblemList *list);

#endif
