#include "lib/glue/glue.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Registration.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectImplementation.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

// Generated code, whose order matters.
// clang-format off
#include "MIGraphXDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "MIGraphXTypes.h.inc"
#define GET_OP_CLASSES
#include "MIGraphXOps.h.inc"
// clang-format on

using gabbro::migraphx::MIXRShapedType;

// An optional operand's type is printed with its prefix, and parsed with or without.
static mlir::ParseResult parsePrefixed(mlir::OpAsmParser &parser, mlir::Type &type) {
  MIXRShapedType shaped;
  mlir::ParseResult result = parser.parseCustomTypeWithFallback(shaped);
  type = shaped;
  return result;
}

static void printPrefixed(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::Type type) {
  printer.printType(type);
}

// clang-format off
#include "MIGraphXDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "MIGraphXTypes.cpp.inc"
#define GET_OP_CLASSES
#include "MIGraphXOps.cpp.inc"
// clang-format on

mlir::Type MIXRShapedType::parse(mlir::AsmParser &parser) {
  llvm::SmallVector<int64_t> shape, strides;
  mlir::Type element;
  if (parser.parseLess() || parser.parseDimensionList(shape) || parser.parseType(element) ||
      (!shape.empty() &&
       (parser.parseComma() || parser.parseDimensionList(strides, true, false))) ||
      parser.parseGreater())
    return {};
  return get(parser.getContext(), shape, strides, element);
}

void MIXRShapedType::print(mlir::AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList(getShape());
  printer << (getShape().empty() ? "" : "x") << getElementType();
  printer << (getShape().empty() ? "" : ", ");
  printer.printDimensionList(getStrides());
  printer << '>';
}

void gabbro::migraphx::MIGraphXDialect::initialize() {
  addTypes<MIXRShapedType>(); // NOLINT(clang-analyzer-core.StackAddressEscape)
  addOperations<
#define GET_OP_LIST
#include "MIGraphXOps.cpp.inc"
      >();
}

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(MIGraphX, migraphx, gabbro::migraphx::MIGraphXDialect)

MlirType glue_shaped_get(GlueShaped fields) {
  mlir::Type element = unwrap(fields.element);
  return wrap(MIXRShapedType::get(element.getContext(), {fields.shape, fields.rank},
                                  {fields.strides, fields.stride_count}, element));
}

GlueShaped glue_shaped_fields(MlirType type) {
  auto shaped = llvm::dyn_cast_or_null<MIXRShapedType>(unwrap(type));
  if (!shaped)
    return {};
  return {wrap(shaped.getElementType()), shaped.getShape().size(), shaped.getStrides().size(),
          shaped.getShape().data(), shaped.getStrides().data()};
}
