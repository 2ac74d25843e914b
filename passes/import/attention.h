// attention.h: finding attention where an import has spelled it out.
#ifndef GABBRO_PASSES_IMPORT_ATTENTION_H
#define GABBRO_PASSES_IMPORT_ATTENTION_H

#include <mlir-c/IR.h>

// In a verified graph of static shapes, makes graph.attention of each gemm whose first factor is
// the softmax of an earlier one, and of any max + log(sum) of that softmax. The conversions between
// its steps are dropped. What it replaces is left unused.
void recognize_attention(MlirBlock body);

#endif
