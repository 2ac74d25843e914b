// MIGraphX is C++, includes these, and takes the addresses of the functions that destroy.
#include <mlir-c/Dialect/RockEnums.h>

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <mlir-c/Diagnostics.h>
#include <mlir-c/Dialect/MIGraphX.h>
#include <mlir-c/Dialect/Rock.h>
#include <mlir-c/IR.h>
#include <mlir-c/IntegerSet.h>
#include <mlir-c/Pass.h>
#include <mlir-c/RegisterRocMLIR.h>
#include <mlir-c/Support.h>

static_assert(sizeof(MlirRockTuningSpace) == sizeof(void *), "a handle is a pointer");
auto *destroy_space = &mlirRockTuningSpaceDestroy;
auto *tensor_type_of = &rocmlirMIXRShapedTypeAsTensor;
auto *register_passes = &mlirRegisterRocMLIRPasses;
