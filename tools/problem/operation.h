// operation.h: what the command line knows about each operation. An operation is a file that
// defines an Operation and its flags, and a row in each of the tables of flags.c.
#ifndef GABBRO_TOOLS_PROBLEM_OPERATION_H
#define GABBRO_TOOLS_PROBLEM_OPERATION_H

#include "tools/problem/flags.h"

typedef struct {
  const char *name;
  bool (*create)(const ProblemFlags *flags, GabbroProblem **out_problem, GabbroError *error);
  bool (*write_key)(const ProblemFlags *flags, char out_key[PROBLEM_KEY_BYTES], GabbroError *error);
  // What a list line stands for when it omits them: each of these types, and both values of each of
  // these boolean flags. Both end with NULL. Convolutions have conv_line.h instead.
  const char *const *list_types;
  const char *const *list_switches;
} Operation;

extern const Operation gemm_operation;
extern const Option gemm_options[];

enum { CONV_DIRECTION_COUNT = 3 };
extern const Operation conv_operations[CONV_DIRECTION_COUNT]; // By GabbroConvDirection.
extern const Option conv_options[];

// The operation called `name`.
bool operation_find(const char *name, const Operation **out_operation, GabbroError *error);

typedef struct {
  GabbroType a, b, c;
} OperandTypes;

// The types that the flags give, with rocMLIR's defaults.
bool operation_types(const OperationFlags *flags, OperandTypes *out_types, GabbroError *error);

#endif
