#include "tools/host/jit.h"

#include "base/error.h"
#include "base/util.h"
#include "lib/frontend/kernel_options.h"
#include "lib/ir/context.h"
#include "lib/ir/query.h"
#include "tools/host/emit.h"
#include "tools/host/lower.h"
#include "tools/module_io.h"
#include "tools/runner/runner.h"
#include "tools/runner/session.h"

#include <dlfcn.h>
#include <mlir-c/Dialect/LLVM.h>
#include <mlir-c/ExecutionEngine.h>
#include <string.h>

#define SYMBOL(name) {"gabbro_runner_" #name, (void *)gabbro_runner_##name},
static const struct {
  const char *name;
  void *address;
} runner_symbols[] = {RUNNER_FUNCTIONS(SYMBOL)};
#undef SYMBOL

// Null unless the module defines a host function of that name.
static MlirOperation find_entry(MlirModule module, const char *name) {
  MlirOperation op = host_find_symbol(mlirModuleGetOperation(module), name);
  bool is_function = ir_is(op, "func.func") || ir_is(op, "llvm.func");
  return is_function && host_has_body(op) && !is_kernel(op) ? op : (MlirOperation){NULL};
}

bool jit_text_has_main(const FileData *text) {
  if (!strstr(text->data, "main"))
    return false;
  MlirContext context = ir_context_create();
  MlirModule module;
  bool found = false;
  if (ir_parse(context, text->data, text->size, "", &module, NULL)) {
    found = !mlirOperationIsNull(find_entry(module, "main"));
    mlirModuleDestroy(module);
  }
  mlirContextDestroy(context);
  return found;
}

static bool lower(MlirModule module, const char *entry, const JitOptions *options,
                  GabbroError *error) {
  if (mlirOperationIsNull(find_entry(module, entry)))
    return fail(error, "the module has no host function '%s'; rocmlir-gen -ph or -pv adds a main",
                entry);
  PipelineOptions pipeline = {.opt_level = 3};
  bool has_kernel = false;
  FOR_EACH_OP(op, mlirModuleGetBody(module)) { has_kernel |= is_kernel(op); }
  if ((options->options && !module_override_options(module, options->options, error)) ||
      (has_kernel && !pipeline_run(module, STAGE_BINARY, &pipeline, error)) ||
      !host_lower(module, &pipeline, error) || !host_check_lowered(module, error))
    return false;
  MlirType nothing = mlirLLVMVoidTypeGet(mlirModuleGetContext(module));
  MlirOperation function = find_entry(module, entry);
  return (!mlirOperationIsNull(function) &&
          mlirTypeEqual(host_function_type(function),
                        mlirLLVMFunctionTypeGet(nothing, 0, NULL, false))) ||
         fail(error, "'%s' must take no argument and return nothing", entry);
}

// They stay loaded, and join the process's own symbols, where the JIT looks.
static bool load_libraries(const OptionList *paths, GabbroError *error) {
  for (int i = 0; paths && i < paths->count; i++)
    if (!dlopen(paths->items[i], RTLD_NOW | RTLD_GLOBAL))
      return fail(error, "--shared-libs: %s", dlerror());
  return true;
}

static bool is_defined(const char *name) {
  for (int i = 0; i < COUNT_OF(runner_symbols); i++)
    if (strcmp(name, runner_symbols[i].name) == 0)
      return true;
  return strncmp(name, "llvm.", strlen("llvm.")) == 0 || dlsym(RTLD_DEFAULT, name);
}

static MlirWalkResult find_undefined(MlirOperation op, void *found) {
  MlirAttribute callee = ir_is(op, "llvm.call") ? ir_attr(op, "callee") : mlirAttributeGetNull();
  if (mlirAttributeIsNull(callee))
    return MlirWalkResultAdvance;
  const char *name = mlirFlatSymbolRefAttrGetValue(callee).data;
  MlirOperation function = host_find_symbol(ir_enclosing(op, "builtin.module"), name);
  if (!ir_is(function, "llvm.func") || host_has_body(function) || is_defined(name))
    return MlirWalkResultAdvance;
  *(const char **)found = name;
  return MlirWalkResultInterrupt;
}

// The JIT would print a missing symbol by itself, at length.
static bool check_callees(MlirModule module, GabbroError *error) {
  const char *name = NULL;
  mlirOperationWalk(mlirModuleGetOperation(module), find_undefined, &name, MlirWalkPreOrder);
  return !name ||
         fail(error, "the host code calls '%s'; name its library with --shared-libs", name);
}

// Clang's check of a function's type reads the bytes before it, which the JIT need not have mapped.
#ifdef __clang__
__attribute__((no_sanitize("function")))
#endif
static void call_packed(void *function) {
  ((void (*)(void **))function)(NULL);
}

static bool invoke(MlirModule module, const char *entry, const JitOptions *options,
                   GabbroError *error) {
  Diagnostics diagnostics;
  diagnostics_attach(&diagnostics, mlirModuleGetContext(module));
  MlirExecutionEngine engine =
      mlirExecutionEngineCreate(module, options->opt_level, 0, NULL, false, true);
  bool ok = diagnostics_detach(&diagnostics, !mlirExecutionEngineIsNull(engine), error);
  if (mlirExecutionEngineIsNull(engine))
    return fail_in(error, "cannot compile the host code");
  for (int i = 0; i < COUNT_OF(runner_symbols); i++)
    mlirExecutionEngineRegisterSymbol(engine, ir_ref(runner_symbols[i].name),
                                      runner_symbols[i].address);
  void *function = ok ? mlirExecutionEngineLookupPacked(engine, ir_ref(entry)) : NULL;
  ok = ok && (function || fail(error, "cannot link the host code"));
  if (ok) {
    if (options->device)
      session_select_device(options->device);
    mlirExecutionEngineInitialize(engine);
    call_packed(function);
    gabbro_runner_finish();
  }
  mlirExecutionEngineDestroy(engine);
  return ok;
}

bool jit_run_text(const FileData *text, const char *source_name, const JitOptions *options,
                  GabbroError *error) {
  const char *entry = options->entry ? options->entry : "main";
  MlirContext context = ir_context_create();
  MlirModule module;
  bool ok = module_parse(context, text, source_name, &module, error);
  if (ok) {
    ok = lower(module, entry, options, error) && load_libraries(options->libraries, error) &&
         check_callees(module, error) && invoke(module, entry, options, error);
    mlirModuleDestroy(module);
  }
  mlirContextDestroy(context);
  return ok;
}
