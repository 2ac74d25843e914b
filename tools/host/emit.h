// emit.h: the pieces that host code is built from.
#ifndef GABBRO_TOOLS_HOST_EMIT_H
#define GABBRO_TOOLS_HOST_EMIT_H

#include "gabbro/error.h"
#include "lib/ir/builder.h"

void host_load_dialects(MlirContext context);

// The name of a symbol such as a function. It lives as long as the context.
const char *host_symbol_name(MlirOperation op);
// `op`'s name with a suffix, as an attribute.
MlirAttribute host_derived_name(MlirOperation op, const char *suffix);
// Null if the module has no such symbol.
MlirOperation host_find_symbol(MlirOperation module, const char *name);
bool host_has_body(MlirOperation function);
MlirType host_function_type(MlirOperation function);

// A func.func of this type. Without ir_add_block() it is a declaration, which must be private.
MlirOperation host_function(Builder *b, const char *name, MlirType type, bool is_private);
void host_call(Builder *b, const char *name, Values arguments);
// Calls a function of runner.h, and declares it if this is its first use.
void host_call_runner(Builder *b, const char *name, Values arguments);

MlirValue host_index(Builder *b, int64_t value);
MlirValue host_f64(Builder *b, double value);
// Where a memref's elements start, as an i64.
MlirValue host_address(Builder *b, MlirValue memref);

// Runs MLIR's verifier, and gives its first complaint as the error.
bool host_verify(MlirModule module, GabbroError *error);

#endif
