// RockEnums.h: the sizes of a tuning space. It needs no other header.
#ifndef MLIR_C_DIALECT_ROCKENUMS_H
#define MLIR_C_DIALECT_ROCKENUMS_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum RocmlirTuningParamSetKind {
  RocmlirTuningParamSetKindQuick = 0,      // Up to 8 candidates that differ from each other.
  RocmlirTuningParamSetKindFull = 1,       // Up to 128.
  RocmlirTuningParamSetKindExhaustive = 2, // All.
} RocmlirTuningParamSetKind;

#ifdef __cplusplus
}
#endif
#endif
