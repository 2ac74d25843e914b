// codegen.h: a gpu.module in the LLVM dialect to an AMD code object, or to PTX text.
#ifndef GABBRO_LIB_BACKEND_CODEGEN_H
#define GABBRO_LIB_BACKEND_CODEGEN_H

#include "lib/backend/link.h"
#include "lib/target/target.h"

#include <mlir-c/IR.h>

typedef void TextCallback(const char *text, size_t size, void *user);

typedef struct {
  int opt_level;
  TextCallback *on_llvm, *on_assembly; // Either may be NULL.
  void *user;
} CodegenOptions;

bool codegen(MlirOperation gpu_module, const Target *target, const CodegenOptions *options,
             Bytes *out_code, GabbroError *error);

#endif
