// conv.h: a graph.conv as a GEMM of views.
//
//   computes   batch        M            N            K
//   output     g            n, o...      k            f..., c
//   input      phase..., g  n, q...      c            t..., k
//   filter     g            k            f..., c      n, o...
//
// The input's position is q * stride + phase. Only some taps reach a phase, and t counts those.
#ifndef GABBRO_PASSES_GRAPH_CONV_H
#define GABBRO_PASSES_GRAPH_CONV_H

#include "gabbro/compiler.h"
#include "lib/view/merge.h"

typedef struct {
  int64_t taps, stride, dilation, padding;
} ConvAxis;

typedef struct {
  GabbroConvDirection direction;
  int axis_count;
  ConvAxis axes[GABBRO_CONV_MAX_RANK];
  Merge batch, sides[3]; // M, N and K.
} ConvGemm;

// The GEMM's A is the op's second operand, and its B the first. `places` has the place in memory of
// each of A's dimensions: pixels are counted in that order.
ConvGemm conv_as_gemm(MlirOperation op, const int64_t *places);

// A as [batch, M, K], B as [batch, N, K] or the result as [batch, M, N], for `which` from 0 to 2.
// `tensor` has the dimensions that graph.conv gives it.
View conv_view(const ConvGemm *conv, int which, const View *tensor);

#endif
