// What the two dialects share. Every verifier is C: see lib/ir/verify.c.
#ifndef GABBRO_BASE_TD
#define GABBRO_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributes.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class GabbroOp<Dialect dialect, string mnemonic, list<Trait> traits>
    : Op<dialect, mnemonic, traits> {
  let hasVerifier = 1;
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::verify() {
      return ::llvm::success(ir_verify_op(wrap(getOperation())));
    }
  }];
}

#endif
