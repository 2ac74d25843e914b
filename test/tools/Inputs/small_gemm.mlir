// C = A x transpose(B), for a 2x3 A and a 4x3 B.
func.func @small(%a: memref<1x2x3xf32>, %b: memref<1x4x3xf32>, %c: memref<1x2x4xf32>)
    attributes {gabbro.kernel = {arch = "gfx942"}} {
  %0 = graph.read %a : memref<1x2x3xf32> -> tensor<1x2x3xf32>
  %1 = graph.read %b : memref<1x4x3xf32> -> tensor<1x4x3xf32>
  %2 = graph.transpose %1 [0, 2, 1] : tensor<1x4x3xf32> -> tensor<1x3x4xf32>
  %3 = graph.gemm %0, %2 : tensor<1x2x3xf32>, tensor<1x3x4xf32> -> tensor<1x2x4xf32>
  graph.write %3, %c : tensor<1x2x4xf32>, memref<1x2x4xf32>
  return
}
