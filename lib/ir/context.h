// context.h: MLIR contexts with Gabbro's dialects, and text in and out of them.
#ifndef GABBRO_LIB_IR_CONTEXT_H
#define GABBRO_LIB_IR_CONTEXT_H

#include "gabbro/error.h"

#include <mlir-c/Diagnostics.h>
#include <mlir-c/IR.h>

enum { IR_MAX_TEXT_BYTES = 64 << 20, IR_MAX_NESTING = 128 };

// A single-threaded context that can load every dialect of the kernel pipeline, and func, arith,
// scf, cf, memref, math and llvm for host code. Release it with mlirContextDestroy().
MlirContext ir_context_create(void);
// The same dialects, for a context that someone else has made.
void ir_register_dialects(MlirDialectRegistry registry);

// Loads the dialects in a list such as "arith scf", so that their operations can be created. A pass
// must not call it. Graph, tile, func, arith and math are always loaded.
void ir_load_dialects(MlirContext context, const char *names);

// Parses and verifies a module. Text past the limits above is refused before it is parsed.
bool ir_parse(MlirContext context, const char *text, size_t size, const char *source_name,
              MlirModule *out_module, GabbroError *error);

// The caller releases the text with free(). NULL if memory runs out.
char *ir_print(MlirOperation op);

// While attached, keeps the context's first error as one line, and lets nothing reach stderr.
typedef struct {
  MlirContext context;
  MlirDiagnosticHandlerID id;
  bool failed;
  GabbroError first;
} Diagnostics;
void diagnostics_attach(Diagnostics *diagnostics, MlirContext context);
// Returns true if `succeeded` and there was no error; otherwise fills `error`.
bool diagnostics_detach(Diagnostics *diagnostics, bool succeeded, GabbroError *error);

// An MlirStringCallback whose `user` is a GabbroError.
void ir_append_to_error(MlirStringRef text, void *user);

#endif
