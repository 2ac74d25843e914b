#include "tools/host/emit.h"

#include "base/util.h"
#include "lib/ir/arena.h"
#include "lib/ir/context.h"
#include "lib/ir/query.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

void host_load_dialects(MlirContext context) { ir_load_dialects(context, "memref scf llvm"); }

const char *host_symbol_name(MlirOperation op) { return ir_as_string(ir_attr(op, "sym_name"), ""); }

MlirAttribute host_derived_name(MlirOperation op, const char *suffix) {
  Arena arena = {0};
  size_t size = strlen(host_symbol_name(op)) + strlen(suffix) + 1;
  char *text = arena_allocate(&arena, size);
  snprintf(text, size, "%s%s", host_symbol_name(op), suffix);
  MlirAttribute name = ir_string_attr(mlirOperationGetContext(op), text);
  arena_release(&arena);
  return name;
}

MlirOperation host_find_symbol(MlirOperation module, const char *name) {
  FOR_EACH_OP(op, ir_body(module)) {
    if (ir_has(op, "sym_name") && strcmp(host_symbol_name(op), name) == 0)
      return op;
  }
  return (MlirOperation){NULL};
}

bool host_has_body(MlirOperation function) { return !mlirBlockIsNull(ir_body(function)); }

MlirType host_function_type(MlirOperation function) {
  return mlirTypeAttrGetValue(ir_attr(function, "function_type"));
}

MlirOperation host_function(Builder *b, const char *name, MlirType type, bool is_private) {
  MlirAttribute visibility =
      is_private ? ir_string_attr(b->context, "private") : mlirAttributeGetNull();
  return ir_region_op(b, "func.func", NO_VALUES, NO_TYPES,
                      ATTRS({"sym_name", ir_string_attr(b->context, name)},
                            {"function_type", mlirTypeAttrGet(type)},
                            {"sym_visibility", visibility}),
                      1);
}

void host_call(Builder *b, const char *name, Values arguments) {
  ir_op(b, "func.call", arguments, NO_TYPES,
        ATTRS({"callee", mlirFlatSymbolRefAttrGet(b->context, ir_ref(name))}));
}

void host_call_runner(Builder *b, const char *name, Values arguments) {
  MlirOperation module = ir_enclosing(mlirBlockGetParentOperation(b->block), "builtin.module");
  if (mlirOperationIsNull(host_find_symbol(module, name))) {
    MlirType types[16];
    assert(arguments.count <= COUNT_OF(types));
    for (int i = 0; i < arguments.count; i++)
      types[i] = mlirValueGetType(arguments.items[i]);
    Builder top = builder_at_end(ir_body(module), b->location);
    host_function(&top, name, mlirFunctionTypeGet(b->context, arguments.count, types, 0, NULL),
                  true);
  }
  host_call(b, name, arguments);
}

MlirValue host_index(Builder *b, int64_t value) {
  return ir_constant(b, mlirIndexTypeGet(b->context), value);
}

MlirValue host_f64(Builder *b, double value) {
  MlirType type = mlirF64TypeGet(b->context);
  return ir_value(b, "arith.constant", NO_VALUES, type,
                  ATTRS({"value", mlirFloatAttrDoubleGet(b->context, type, value)}));
}

MlirValue host_address(Builder *b, MlirValue memref) {
  MlirValue address = ir_value(b, "memref.extract_aligned_pointer_as_index", VALUES(memref),
                               mlirIndexTypeGet(b->context), NO_ATTRS);
  return ir_cast(b, "arith.index_cast", address, ir_int_type(b->context, 64));
}

bool host_verify(MlirModule module, GabbroError *error) {
  Diagnostics diagnostics;
  diagnostics_attach(&diagnostics, mlirModuleGetContext(module));
  bool verified = mlirOperationVerify(mlirModuleGetOperation(module));
  return diagnostics_detach(&diagnostics, verified, error);
}
