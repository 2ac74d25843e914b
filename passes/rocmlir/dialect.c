// Registration, and the shaped type.
#include "lib/glue/glue.h"
#include "passes/pipeline.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <mlir-c/Dialect/Func.h>
#include <mlir-c/Dialect/MIGraphX.h>
#include <mlir-c/RegisterRocMLIR.h>

// A client loads all of these for each job, and most jobs never reach the backend.
void mlirRegisterRocMLIRDialects(MlirDialectRegistry registry) {
  mlirDialectHandleInsertDialect(mlirGetDialectHandle__func__(), registry);
  mlirDialectHandleInsertDialect(mlirGetDialectHandle__migraphx__(), registry);
}

void mlirRegisterRocMLIRPasses(void) { pipeline_register_passes(); }

MlirType rocmlirMIXRShapedTypeGet(intptr_t rank, const int64_t *shape, const int64_t *strides,
                                  MlirType elementType) {
  if (mlirTypeIsNull(elementType) || rank < 0 || (rank > 0 && (!shape || !strides)))
    return (MlirType){NULL};
  if (mlirDialectIsNull(mlirContextGetOrLoadDialect(mlirTypeGetContext(elementType),
                                                    mlirStringRefCreateFromCString("migraphx"))))
    return (MlirType){NULL};
  return glue_shaped_get((GlueShaped){elementType, (size_t)rank, (size_t)rank, shape, strides});
}

MlirType rocmlirMIXRShapedTypeAsTensor(MlirType type) {
  GlueShaped shaped = glue_shaped_fields(type);
  return mlirTypeIsNull(shaped.element)
             ? shaped.element
             : mlirRankedTensorTypeGet((intptr_t)shaped.rank, shaped.shape, shaped.element,
                                       mlirAttributeGetNull());
}
