#include "lib/glue/glue.h"

#include <llvm/Support/MemAlloc.h>
#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Pass.h>
#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Pass/PassRegistry.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h>

void glue_register_translations(MlirDialectRegistry registry) {
  mlir::arith::registerConvertArithToLLVMInterface(*unwrap(registry));
  mlir::cf::registerConvertControlFlowToLLVMInterface(*unwrap(registry));
  mlir::registerBuiltinDialectTranslation(*unwrap(registry));
  mlir::registerGPUDialectTranslation(*unwrap(registry));
  mlir::registerLLVMDialectTranslation(*unwrap(registry));
  mlir::registerROCDLDialectTranslation(*unwrap(registry));
}

void glue_register_pass(MlirPass (*create)(const void *data), const void *data) {
  mlir::registerPass([=] { return std::unique_ptr<mlir::Pass>(unwrap(create(data))); });
}

MlirContext glue_pass_manager_context(MlirPassManager manager) {
  return wrap(unwrap(manager)->getContext());
}

void *glue_malloc(size_t bytes) { return llvm::safe_malloc(bytes); }
