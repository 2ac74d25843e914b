// verify.h: the verifiers of the graph and tile ops, as tables that ir_verify_op() looks in.
#ifndef GABBRO_LIB_IR_VERIFY_H
#define GABBRO_LIB_IR_VERIFY_H

#include <mlir-c/IR.h>

typedef struct {
  const char *op; // NULL ends a table.
  bool (*verify)(MlirOperation op);
} Verifier;

extern const Verifier graph_verifiers[], tile_verifiers[];

// What graph.map and tile.map have in common.
bool verify_map(MlirOperation op);
bool verify_same_shape(MlirOperation op, MlirValue x, MlirValue y);
bool verify_same_element(MlirOperation op, MlirValue x, MlirValue y);

#endif
