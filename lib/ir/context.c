#include "lib/ir/context.h"

#include "base/error.h"
#include "base/util.h"
#include "lib/glue/glue.h"
#include "lib/ir/builder.h"
#include "lib/ir/query.h"

#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/ControlFlow.h>
#include <mlir-c/Dialect/Func.h>
#include <mlir-c/Dialect/GPU.h>
#include <mlir-c/Dialect/LLVM.h>
#include <mlir-c/Dialect/Math.h>
#include <mlir-c/Dialect/MemRef.h>
#include <mlir-c/Dialect/NVVM.h>
#include <mlir-c/Dialect/ROCDL.h>
#include <mlir-c/Dialect/SCF.h>
#include <mlir-c/Dialect/Tensor.h>
#include <mlir-c/Dialect/Tosa.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static MlirDialectHandle (*const dialects[])(void) = {
    mlirGetDialectHandle__graph__, mlirGetDialectHandle__tile__,   mlirGetDialectHandle__func__,
    mlirGetDialectHandle__arith__, mlirGetDialectHandle__scf__,    mlirGetDialectHandle__cf__,
    mlirGetDialectHandle__math__,  mlirGetDialectHandle__memref__, mlirGetDialectHandle__llvm__,
    mlirGetDialectHandle__gpu__,   mlirGetDialectHandle__rocdl__,  mlirGetDialectHandle__nvvm__,
};

void ir_register_dialects(MlirDialectRegistry registry) {
  for (int i = 0; i < COUNT_OF(dialects); i++)
    mlirDialectHandleInsertDialect(dialects[i](), registry);
  mlirDialectHandleInsertDialect(mlirGetDialectHandle__migraphx__(), registry);
  glue_register_translations(registry);
}

MlirContext ir_context_create(void) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  ir_register_dialects(registry);
  // These are slow to load, and the parser does that only for a file that uses them.
  mlirDialectHandleInsertDialect(mlirGetDialectHandle__tosa__(), registry);
  mlirDialectHandleInsertDialect(mlirGetDialectHandle__tensor__(), registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  mlirDialectRegistryDestroy(registry);
  ir_load_dialects(context, "graph tile func arith math");
  return context;
}

void ir_load_dialects(MlirContext context, const char *names) {
  while (*names) {
    size_t length = strcspn(names, " ");
    mlirContextGetOrLoadDialect(context, mlirStringRefCreate(names, length));
    names += length + (names[length] == ' ');
  }
}

static void write_to_stream(MlirStringRef text, void *stream) {
  if (text.length)
    fwrite(text.data, 1, text.length, stream);
}

char *ir_print(MlirOperation op) {
  char *text = NULL;
  size_t size = 0;
  FILE *stream = open_memstream(&text, &size);
  if (!stream)
    return NULL;
  mlirOperationPrint(op, write_to_stream, stream);
  bool failed = ferror(stream);
  if (fclose(stream) != 0 || failed) {
    free(text);
    return NULL;
  }
  return text;
}

void ir_append_to_error(MlirStringRef text, void *user) {
  GabbroError *error = user;
  error_set(error, "%s%.*s", error->message, (int)min64((int64_t)text.length, 1024), text.data);
}

static MlirLogicalResult keep_first_error(MlirDiagnostic diagnostic, void *user) {
  Diagnostics *diagnostics = user;
  if (mlirDiagnosticGetSeverity(diagnostic) != MlirDiagnosticError || diagnostics->failed)
    return mlirLogicalResultSuccess();
  diagnostics->failed = true;
  mlirDiagnosticPrint(diagnostic, ir_append_to_error, &diagnostics->first);
  MlirLocation location = mlirDiagnosticGetLocation(diagnostic);
  if (mlirLocationIsAFileLineColRange(location)) {
    MlirStringRef file = mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(location));
    error_prefix(&diagnostics->first, "%.*s:%d:%d", (int)file.length, file.data,
                 mlirLocationFileLineColRangeGetStartLine(location),
                 mlirLocationFileLineColRangeGetStartColumn(location));
  }
  return mlirLogicalResultSuccess();
}

void diagnostics_attach(Diagnostics *diagnostics, MlirContext context) {
  *diagnostics = (Diagnostics){.context = context};
  diagnostics->id =
      mlirContextAttachDiagnosticHandler(context, keep_first_error, diagnostics, NULL);
}

bool diagnostics_detach(Diagnostics *diagnostics, bool succeeded, GabbroError *error) {
  mlirContextDetachDiagnosticHandler(diagnostics->context, diagnostics->id);
  if (diagnostics->failed)
    return fail(error, "%s", diagnostics->first.message);
  return succeeded || fail(error, "MLIR failed without a message");
}

// MLIR's parser recurses at each bracket and at each operator of an affine expression.
static bool check_nesting(const char *text, const char *source_name, GabbroError *error) {
  enum { MAX_OPERATORS = 1024 };
  int depth = 0, operators = 0, line = 1;
  for (const char *c = text; *c; c++) {
    if (*c == '"') {
      while (c[1] && c[1] != '"' && c[1] != '\n')
        c += c[1] == '\\' && c[2] ? 2 : 1;
      c += c[1] == '"';
    } else if (c[0] == '/' && c[1] == '/') {
      c += strcspn(c, "\n") - 1;
    } else if ((c[0] == '-' && c[1] == '>') || (strchr("<>", c[0]) && c[1] == '=')) {
      c++;
    } else if (strchr("([{<", *c)) {
      depth++;
    } else if (strchr(")]}>", *c)) {
      depth -= depth > 0;
    } else if (strchr(",=:", *c)) {
      operators = 0;
    } else {
      operators += strchr("+-*", *c) != NULL;
      line += *c == '\n';
    }
    if (depth > IR_MAX_NESTING)
      return fail(error, "%s:%d: brackets nest more than %d deep", source_name, line,
                  IR_MAX_NESTING);
    if (operators > MAX_OPERATORS)
      return fail(error, "%s:%d: an expression has more than %d operators", source_name, line,
                  MAX_OPERATORS);
  }
  return true;
}

static bool parse_text(MlirContext context, const char *text, const char *source_name,
                       MlirModule *out_module, GabbroError *error) {
  // This parser takes one operation, and unlike the module parser it takes the source's name. Text
  // with several top-level operations goes to the other.
  Diagnostics diagnostics;
  diagnostics_attach(&diagnostics, context);
  MlirOperation op = mlirOperationCreateParse(context, ir_ref(text), ir_ref(source_name));
  bool parsed = diagnostics_detach(&diagnostics, !mlirOperationIsNull(op), error);
  if (ir_is(op, "builtin.module")) {
    *out_module = mlirModuleFromOperation(op);
    return true;
  }
  if (!mlirOperationIsNull(op)) {
    *out_module = mlirModuleCreateEmpty(mlirOperationGetLocation(op));
    mlirBlockAppendOwnedOperation(mlirModuleGetBody(*out_module), op);
    return true;
  }
  if (!parsed && !strstr(diagnostics.first.message, "single top-level operation"))
    return false;
  diagnostics_attach(&diagnostics, context);
  MlirModule module = mlirModuleCreateParse(context, ir_ref(text));
  if (!diagnostics_detach(&diagnostics, !mlirModuleIsNull(module), error))
    return fail_in(error, "%s", source_name);
  *out_module = module;
  return true;
}

bool ir_parse(MlirContext context, const char *text, size_t size, const char *source_name,
              MlirModule *out_module, GabbroError *error) {
  if (size > IR_MAX_TEXT_BYTES)
    return fail(error, "%s: %zu bytes of MLIR is over the limit of %d", source_name, size,
                IR_MAX_TEXT_BYTES);
  if (size >= 4 && memcmp(text, "ML\xefR", 4) == 0)
    return fail(error, "%s is MLIR bytecode; give its text", source_name);
  if (memchr(text, 0, size))
    return fail(error, "%s is not MLIR text: it holds a zero byte", source_name);
  size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  char *terminated = strndup(text + mark, size - mark);
  if (!terminated)
    return fail(error, "out of memory");
  bool ok = check_nesting(terminated, source_name, error) &&
            parse_text(context, terminated, source_name, out_module, error);
  free(terminated);
  return ok;
}
