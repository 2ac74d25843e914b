// RUN: not gabbro opt %s --split-input-file 2>&1 | FileCheck %s

// CHECK: graph.conv computes "output", "input" or "filter"
func.func @f(%a: tensor<1x2x3x2xf32>, %b: tensor<1x1x3x5xf32>) {
  %0 = graph.conv "bias" of %a, %b strides [1] dilations [1] padding [0]
      : tensor<1x2x3x2xf32>, tensor<1x1x3x5xf32> -> tensor<1x1x2x4xf32>
  return
}

// -----
// CHECK: graph.conv needs a filter [G,K,C,F...]
func.func @f(%a: tensor<1x2x3x2xf32>, %b: tensor<1x1x4x5xf32>) {
  %0 = graph.conv "output" of %a, %b strides [1] dilations [1] padding [0]
      : tensor<1x2x3x2xf32>, tensor<1x1x4x5xf32> -> tensor<1x1x2x4xf32>
  return
}

// -----
// CHECK: graph.conv: the output is empty
func.func @f(%a: tensor<1x2x3x2xf32>, %b: tensor<1x1x3x5xf32>) {
  %0 = graph.conv "output" of %a, %b strides [1] dilations [1] padding [0]
      : tensor<1x2x3x2xf32>, tensor<1x1x3x5xf32> -> tensor<1x1x2x0xf32>
  return
}

// -----
// CHECK: graph.conv needs 1 each of strides
func.func @f(%a: tensor<1x2x3x2xf32>, %b: tensor<1x1x3x5xf32>) {
  %0 = graph.conv "output" of %a, %b strides [1, 1] dilations [1] padding [0]
      : tensor<1x2x3x2xf32>, tensor<1x1x3x5xf32> -> tensor<1x1x2x4xf32>
  return
}

// -----
// CHECK: graph.conv needs positive strides
func.func @f(%a: tensor<1x2x3x2xf32>, %b: tensor<1x1x3x5xf32>) {
  %0 = graph.conv "output" of %a, %b strides [1] dilations [1] padding [-1]
      : tensor<1x2x3x2xf32>, tensor<1x1x3x5xf32> -> tensor<1x1x2x4xf32>
  return
}

// -----
// CHECK: spatial dimension 0 reaches past the limit
func.func @f(%a: tensor<1x2x3x2xf32>, %b: tensor<1x1x3x5xf32>) {
  %0 = graph.conv "output" of %a, %b strides [1] dilations [9223372036854775807] padding [0]
      : tensor<1x2x3x2xf32>, tensor<1x1x3x5xf32> -> tensor<1x1x2x4xf32>
  return
}

// -----
// CHECK: graph.conv of f32 gives f32
func.func @f(%a: tensor<1x2x3x2xf32>, %b: tensor<1x1x3x5xf32>) {
  %0 = graph.conv "output" of %a, %b strides [1] dilations [1] padding [0]
      : tensor<1x2x3x2xf32>, tensor<1x1x3x5xf32> -> tensor<1x1x2x4xf16>
  return
}
