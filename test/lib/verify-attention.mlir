// RUN: not gabbro opt --split-input-file %s 2>&1 | FileCheck %s

// CHECK: graph.repeat: dimension 1 of the result
func.func @f(%x: tensor<2x3xf32>) {
  %0 = graph.repeat %x [2, 2] : tensor<2x3xf32> -> tensor<4x3xf32>
  return
}

// -----
// CHECK: graph.repeat needs one factor for each
func.func @f(%x: tensor<2x3xf32>) {
  %0 = graph.repeat %x [2] : tensor<2x3xf32> -> tensor<4x3xf32>
  return
}

// -----
// CHECK: graph.reshape must keep the number of elements
func.func @f(%x: tensor<2x3xf32>) {
  %0 = graph.reshape %x : tensor<2x3xf32> -> tensor<7xf32>
  return
}

// -----
// CHECK: graph.attention needs the shapes
func.func @f(%s: tensor<4x2x3xf32>, %v: tensor<4x3x5xf16>) {
  %0:2 = graph.attention %s, %v {splits = 2} : tensor<4x2x3xf32>, tensor<4x3x5xf16> -> tensor<4x2x5xf32>, tensor<4x2xf32>
  return
}

// -----
// CHECK: graph.attention has 0 splits
func.func @f(%s: tensor<4x2x3xf32>, %v: tensor<4x3x5xf16>) {
  %0:2 = graph.attention %s, %v {splits = 0} : tensor<4x2x3xf32>, tensor<4x3x5xf16> -> tensor<4x2x5xf32>, tensor<4x2xf32>
  return
}

// -----
// CHECK: graph.attention has a window of 0
func.func @f(%s: tensor<4x2x3xf32>, %v: tensor<4x3x5xf16>) {
  %0:2 = graph.attention %s, %v {window = 0} : tensor<4x2x3xf32>, tensor<4x3x5xf16> -> tensor<4x2x5xf32>, tensor<4x2xf32>
  return
}

// -----
// CHECK: graph.attention needs a finite scale
func.func @f(%s: tensor<4x2x3xf32>, %v: tensor<4x3x5xf16>) {
  %0:2 = graph.attention %s, %v {scale = 0x7F800000 : f32} : tensor<4x2x3xf32>, tensor<4x3x5xf16> -> tensor<4x2x5xf32>, tensor<4x2xf32>
  return
}

// -----
// CHECK: graph.attention: causal is
func.func @f(%s: tensor<4x2x3xf32>, %v: tensor<4x3x5xf16>) {
  %0:2 = graph.attention %s, %v {causal = "left"} : tensor<4x2x3xf32>, tensor<4x3x5xf16> -> tensor<4x2x5xf32>, tensor<4x2xf32>
  return
}

// -----
// CHECK: graph.attention takes f32 scores
func.func @f(%s: tensor<4x2x3xf32>, %v: tensor<4x3x5xi8>) {
  %0:2 = graph.attention %s, %v : tensor<4x2x3xf32>, tensor<4x3x5xi8> -> tensor<4x2x5xf32>, tensor<4x2xf32>
  return
}

// -----
// CHECK: which need `causal`
func.func @f(%s: tensor<4x2x3xf32>, %v: tensor<4x3x5xf16>, %g: tensor<2xi32>) {
  %0:2 = graph.attention %s, %v offsets %g : tensor<2xi32> : tensor<4x2x3xf32>, tensor<4x3x5xf16> -> tensor<4x2x5xf32>, tensor<4x2xf32>
  return
}

// -----
// CHECK: G divides the batch of 4
func.func @f(%s: tensor<4x2x3xf32>, %v: tensor<4x3x5xf16>, %g: tensor<3xi32>) {
  %0:2 = graph.attention %s, %v last %g : tensor<3xi32> : tensor<4x2x3xf32>, tensor<4x3x5xf16> -> tensor<4x2x5xf32>, tensor<4x2xf32>
  return
}
