#include "tools/problem/list.h"

#include "base/error.h"
#include "base/util.h"
#include "tools/problem/conv_line.h"
#include "tools/problem/operation.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  char *words[LIST_MAX_WORDS];
  int count;
  const char *fault; // Why the line cannot be split, or NULL.
} Line;

typedef struct {
  char *next;
  int line;
} Scanner;

// The length of the space at `text`, or 0. Lines pasted from web pages have no-break spaces, and a
// backslash at the end of a line continues it.
static size_t space_length(const char *text) {
  if (text[0] == '\\') {
    size_t end = 1 + strspn(text + 1, " \t");
    return text[end] == '\n' ? end + 1 : text[end] == '\0' ? end : 0;
  }
  return strncmp(text, "\xC2\xA0", 2) == 0 ? 2 : strspn(text, " \t\f\v");
}

static bool skip_space(Scanner *scanner) {
  size_t length = space_length(scanner->next);
  scanner->next += length;
  scanner->line += length > 0 && scanner->next[-1] == '\n';
  return length > 0;
}

// Moves past a word and the space after it, and leaves the word where it was, without its quotes.
// Returns whether the line goes on.
static bool scan_word(Scanner *scanner, Line *line) {
  char *to = scanner->next;
  char quote = '\0';
  while (*scanner->next && *scanner->next != '\n' && (quote || !space_length(scanner->next))) {
    char c = *scanner->next++;
    if (c == quote)
      quote = '\0';
    else if (!quote && (c == '"' || c == '\''))
      quote = c;
    else
      *to++ = c;
  }
  if (quote)
    line->fault = "a quotation mark is not closed";
  bool goes_on = skip_space(scanner);
  if (!goes_on && *scanner->next == '\n')
    scanner->next++;
  *to = '\0';
  return goes_on;
}

static void scan_line(Scanner *scanner, Line *line) {
  line->count = 0;
  line->fault = NULL;
  for (bool goes_on = true; goes_on;) {
    while (skip_space(scanner)) {
    }
    if (*scanner->next == '#')
      scanner->next += strcspn(scanner->next, "\n");
    if (*scanner->next == '\0' || *scanner->next == '\n') {
      scanner->next += *scanner->next == '\n';
      break;
    }
    if (line->count < LIST_MAX_WORDS)
      line->words[line->count++] = scanner->next;
    else
      line->fault = "the line has too many words";
    goes_on = scan_word(scanner, line);
  }
  scanner->line++;
}

// Turns `-transA true` into `-transA=true`, and drops a leading `rocmlir-gen`.
static void rewrite_as_flags(Line *line) {
  int kept = 0;
  for (int i = strcmp(basename(line->words[0]), "rocmlir-gen") == 0; i < line->count; i++) {
    char *word = line->words[i];
    line->words[kept++] = word;
    const Option *option = options_find(problem_options, word);
    if (!option || !option_is_boolean(option) || strchr(word, '=') || i + 1 == line->count ||
        options_is_flag(line->words[i + 1]))
      continue;
    const char *value = line->words[++i];
    size_t length = strlen(word);
    word[length] = '=';
    memmove(word + length + 1, value, strlen(value) + 1);
  }
  line->count = kept;
}

static bool line_has(const Line *line, const char *flag) {
  const Option *wanted = options_find(problem_options, flag);
  for (int i = 0; i < line->count; i++)
    if (options_find(problem_options, line->words[i]) == wanted)
      return true;
  return false;
}

static bool parse_line(Line *line, ProblemFlags *flags, const Operation **out_operation,
                       GabbroError *error) {
  rewrite_as_flags(line);
  if (line->count > 0 && !options_is_flag(line->words[0]))
    return fail(error, "expected a flag, but found '%s'", line->words[0]);
  if (!options_parse(problem_options, flags, line->count, line->words, error))
    return false;
  if (flags->file)
    return fail(error, "expected a flag, but found '%s'", flags->file);
  const Operation *implied = operation_implied(&flags->operation);
  if (!flags->operation.name)
    flags->operation.name = (implied ? implied : &gemm_operation)->name;
  char key[PROBLEM_KEY_BYTES];
  return operation_find(flags->operation.name, out_operation, error) &&
         problem_flags_key(flags, key, error);
}

static bool append(ProblemList *list, const ListEntry *entry, GabbroError *error) {
  if (list->count == LIST_MAX_ENTRIES)
    return fail(error, "more than %d problems", LIST_MAX_ENTRIES);
  if (list->count == list->capacity) {
    int capacity = 2 * list->capacity + 16;
    ListEntry *grown = realloc(list->entries, (size_t)capacity * sizeof *grown);
    if (!grown)
      return fail(error, "out of memory");
    list->entries = grown;
    list->capacity = capacity;
  }
  list->entries[list->count++] = *entry;
  return true;
}

static bool append_refusal(ProblemList *list, int line, const char *reason, GabbroError *error) {
  if (!append(list, &(ListEntry){.line = line}, error))
    return false;
  list->entries[list->count - 1].refusal = strdup(reason);
  return list->entries[list->count - 1].refusal || fail(error, "out of memory");
}

// Appends the entry for both values of each of `switches` that the line omits.
static bool expand_switches(ProblemList *list, const Line *line, ListEntry entry,
                            const char *const *switches, GabbroError *error) {
  if (!*switches)
    return append(list, &entry, error);
  if (!expand_switches(list, line, entry, switches + 1, error))
    return false;
  return line_has(line, *switches) ||
         (options_parse(problem_options, &entry.flags, 1, (char **)switches, error) &&
          expand_switches(list, line, entry, switches + 1, error));
}

static bool expand(ProblemList *list, const Line *line, ListEntry entry, const Operation *operation,
                   const OptionList *types, GabbroError *error) {
  const OperationFlags *given = &entry.flags.operation;
  if (given->input_types || given->a_type || given->b_type)
    return expand_switches(list, line, entry, operation->list_switches, error);
  for (int i = 0; types->count ? i < types->count : operation->list_types[i] != NULL; i++) {
    entry.flags.operation.input_types = types->count ? types->items[i] : operation->list_types[i];
    if (!expand_switches(list, line, entry, operation->list_switches, error))
      return false;
  }
  return true;
}

typedef struct {
  ProblemList *list;
  int line;
  GabbroError *error;
} Destination;

static bool append_conv(const ProblemFlags *flags, void *user) {
  const Destination *to = user;
  return append(to->list, &(ListEntry){.line = to->line, .flags = *flags}, to->error);
}

// An omitted layout stands for NHWC and NCHW, whatever the other is.
static bool expand_conv_gemm(ProblemList *list, const Line *line, ListEntry entry,
                             const OptionList *types, GabbroError *error) {
  static const char *const filters[] = {"k01c", "kc01"}, *const inputs[] = {"n01c", "nc01"};
  ConvFlags *conv = &entry.flags.operation.conv;
  const char *filter = conv->filter_layout, *input = conv->input_layout;
  entry.flags.operation.name = conv_gemm_operation.name;
  for (int f = 0; f < (filter ? 1 : COUNT_OF(filters)); f++) {
    for (int i = 0; i < (input ? 1 : COUNT_OF(inputs)); i++) {
      conv->filter_layout = filter ? filter : filters[f];
      conv->input_layout = input ? input : inputs[i];
      if (!expand(list, line, entry, &conv_gemm_operation, types, error))
        return false;
    }
  }
  return true;
}

static bool add_conv_line(ProblemList *list, Line *line, ListEntry entry, const OptionList *types,
                          GabbroError *error) {
  ConvLine conv;
  GabbroError refusal;
  bool is_conv_gemm = conv_line_has_second_product(line->count, line->words);
  if (is_conv_gemm)
    rewrite_as_flags(line);
  if (!conv_line_parse(&entry.flags, line->count, line->words, &conv, &refusal))
    return append_refusal(list, entry.line, refusal.message, error);
  entry.flags = conv.flags;
  if (is_conv_gemm)
    return expand_conv_gemm(list, line, entry, types, error);
  return conv_line_expand(&conv, types, append_conv, &(Destination){list, entry.line, error});
}

static bool add_flag_line(ProblemList *list, Line *line, ListEntry entry, const OptionList *types,
                          GabbroError *error) {
  const Operation *operation = NULL;
  GabbroError refusal;
  if (!parse_line(line, &entry.flags, &operation, &refusal))
    return append_refusal(list, entry.line, refusal.message, error);
  if (line_has(line, "-operation") || !operation->list_types)
    return append(list, &entry, error);
  return expand(list, line, entry, operation, types, error);
}

static bool add_line(ProblemList *list, Line *line, ListEntry entry, const OptionList *types,
                     GabbroError *error) {
  if (line->fault)
    return append_refusal(list, entry.line, line->fault, error);
  int first = list->count;
  bool is_conv = conv_line_matches(line->count, line->words);
  if (!(is_conv ? add_conv_line : add_flag_line)(list, line, entry, types, error))
    return false;
  for (int i = first; i < list->count && list->count - first > 1; i++)
    list->entries[i].variant = i - first + 1;
  return true;
}

bool problem_list_read(const char *path, const ProblemFlags *base, const OptionList *types,
                       ProblemList *out_list, GabbroError *error) {
  ProblemList list = {0};
  if (!file_read_text(path, LIST_MAX_BYTES, &list.text, error))
    return false;
  Scanner scanner = {list.text.data, 1};
  bool ok = true;
  while (ok && *scanner.next) {
    ListEntry entry = {.line = scanner.line, .flags = *base};
    Line line;
    scan_line(&scanner, &line);
    ok = line.count == 0 || add_line(&list, &line, entry, types, error);
  }
  if (ok && list.count == 0)
    ok = fail(error, "it lists no problem");
  if (!ok) {
    problem_list_destroy(&list);
    return fail_in(error, "%s", file_display_name(path));
  }
  *out_list = list;
  return true;
}

void problem_list_destroy(ProblemList *list) {
  for (int i = 0; i < list->count; i++)
    free(list->entries[i].refusal);
  free(list->entries);
  free(list->text.data);
  *list = (ProblemList){0};
}
