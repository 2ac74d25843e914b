#include "runtime/ptx.h"

#include "base/error.h"
#include "base/plan.h"
#include "base/tensor_map.h"
#include "base/util.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_PARAMETERS = GABBRO_MAX_ARGUMENTS + GABBRO_MAX_TENSOR_MAPS, MAX_QUOTED = 40 };

// The current token is from `start` to `next`: a name, a directive, a number or one other byte.
typedef struct {
  const char *start, *next, *end;
} Scanner;

static bool is_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '$' || c == '%';
}

static bool starts_with(const char *text, const char *end, const char *prefix) {
  return (size_t)(end - text) >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

static const char *skip_past(const char *text, const char *end, const char *mark) {
  const char *found = memmem(text, end - text, mark, strlen(mark));
  return found ? found + strlen(mark) : end;
}

// False at the end. The driver stops at a zero byte, so this does too.
static bool advance(Scanner *s) {
  const char *at = s->next;
  while (at < s->end && *at) {
    if (starts_with(at, s->end, "//"))
      at = skip_past(at, s->end, "\n");
    else if (starts_with(at, s->end, "/*"))
      at = skip_past(at + 2, s->end, "*/");
    else if (strchr(" \t\r\n", *at))
      at++;
    else
      break;
  }
  s->start = s->next = at;
  if (at == s->end || !*at)
    return false;
  s->next = *at == '"' ? skip_past(at + 1, s->end, "\"") : at + 1;
  while ((*at == '.' || is_word(*at)) && s->next < s->end && is_word(*s->next))
    s->next++;
  return true;
}

static bool is(const Scanner *s, const char *token) {
  return (size_t)(s->next - s->start) == strlen(token) && starts_with(s->start, s->next, token);
}

static bool next_is(Scanner *s, const char *token) { return advance(s) && is(s, token); }

static bool find(Scanner *s, const char *token) {
  while (advance(s))
    if (is(s, token))
      return true;
  return false;
}

static Scanner scan(const char *text, size_t size) { return (Scanner){text, text, text + size}; }

bool ptx_is_text(const void *code, size_t size) {
  Scanner s = scan(code, size);
  return next_is(&s, ".version");
}

// The decimal number that the token is after its first `skipped` bytes, or 0.
static int64_t number(const Scanner *s, int skipped) {
  int64_t value = 0;
  for (const char *at = s->start + skipped; at < s->next; at++) {
    if (*at < '0' || *at > '9' || value > INT32_MAX)
      return 0;
    value = value * 10 + (*at - '0');
  }
  return value;
}

// After a kernel's name, reads the sizes in a list such as
// "(.param .u64 .ptr .align 16 a, .param .align 64 .b8 map[128])". Returns how many there are.
static int read_parameters(Scanner *s, int64_t bytes[MAX_PARAMETERS]) {
  int count = 0;
  if (!next_is(s, "("))
    return 0;
  while (advance(s) && !is(s, ")")) {
    count += is(s, ".param");
    if (count == 0 || count > MAX_PARAMETERS)
      continue;
    int64_t *size = &bytes[count - 1];
    if (*s->start == '.' && s->next - s->start > 2 && number(s, 2) > 0)
      *size = number(s, 2) / 8;
    else if (is(s, "[") && advance(s))
      *size = min64(*size, INT16_MAX) * number(s, 0);
  }
  return count;
}

static bool check_parameters(Scanner *s, const GabbroPlan *plan, const GabbroLaunch *launch,
                             GabbroError *error) {
  int64_t bytes[MAX_PARAMETERS] = {0};
  int count = read_parameters(s, bytes);
  if (count != launch->argument_count + launch->tensor_map_count)
    return fail(error,
                "the plan passes %d arguments and %d tensor maps but the kernel takes %d "
                "parameters",
                launch->argument_count, launch->tensor_map_count, count);
  for (int i = 0; i < count; i++) {
    const GabbroArgument *argument =
        i < launch->argument_count ? gabbro_plan_argument(plan, launch->arguments[i]) : NULL;
    int passed = argument ? plan_parameter_bytes(argument) : TENSOR_MAP_BYTES;
    if (bytes[i] != passed)
      return fail(error, "parameter %d has %" PRId64 " bytes but the plan passes %d, for %s", i,
                  bytes[i], passed, argument ? argument->name : "a tensor map");
  }
  return true;
}

static bool find_kernel(Scanner *s, const char *name) {
  while (find(s, ".entry"))
    if (next_is(s, name))
      return true;
  return false;
}

bool ptx_check_plan(const void *code, size_t size, const GabbroPlan *plan, GabbroError *error) {
  const char *arch = gabbro_plan_arch(plan);
  if (size > PTX_MAX_BYTES)
    return fail(error, "the PTX has %zu bytes; the limit is %d", size, PTX_MAX_BYTES);
  Scanner header = scan(code, size);
  if (!ptx_is_text(code, size) || !find(&header, ".target"))
    return fail(error, "the plan is for %s but the code object is not PTX text", arch);
  if (!next_is(&header, arch))
    return fail(error, "the plan is for %s but the PTX is for '%.*s'", arch,
                (int)min64(header.next - header.start, MAX_QUOTED), header.start);
  const GabbroLaunch *launch;
  for (int i = 0; (launch = gabbro_plan_launch(plan, i)); i++) {
    Scanner s = header;
    if (!find_kernel(&s, launch->kernel))
      return fail(error, "the PTX has no kernel '%s'", launch->kernel);
    if (!check_parameters(&s, plan, launch, error))
      return fail_in(error, "kernel '%s'", launch->kernel);
  }
  return true;
}
