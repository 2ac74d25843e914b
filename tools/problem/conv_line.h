// conv_line.h: convolutions in rocMLIR's list syntax, which has MIOpenDriver's letters.
//
// What the letters cannot say (depth, uneven padding, mixed types) is said by rocmlir-gen's flags.
#ifndef GABBRO_TOOLS_PROBLEM_CONV_LINE_H
#define GABBRO_TOOLS_PROBLEM_CONV_LINE_H

#include "lib/frontend/conv.h"
#include "tools/problem/flags.h"

typedef struct {
  ProblemFlags flags;
  int64_t directions; // A bit for each GabbroConvDirection; 0 if the line does not say.
  const char *layouts[CONV_TENSOR_COUNT]; // Of -f, -I and -O.
} ConvLine;

// Whether the words are such a line: they start with a type word or have -H.
bool conv_line_matches(int count, char *const *words);
// Whether such a line is that of a conv_gemm. There -t is the type, and booleans have an `=`.
bool conv_line_has_second_product(int count, char *const *words);

// Each flag starts as in `base`. The layouts are rewritten in place.
bool conv_line_parse(const ProblemFlags *base, int count, char **words, ConvLine *out_line,
                     GabbroError *error);

// Calls `receive` for each problem that the line stands for, until that returns false. `types`,
// unless it is empty, replaces the types of a line that names none.
typedef bool ConvLineReceiver(const ProblemFlags *flags, void *user);
bool conv_line_expand(const ConvLine *line, const OptionList *types, ConvLineReceiver *receive,
                      void *user);

bool conv_line_write(const Conv *conv, char out_line[PROBLEM_KEY_BYTES], GabbroError *error);
// Two parts of that line: the layouts of the first `count` tensors, and the numbers.
void conv_line_write_layouts(const Conv *conv, int count, FILE *line);
void conv_line_write_sizes(const Conv *conv, FILE *line);

#endif
