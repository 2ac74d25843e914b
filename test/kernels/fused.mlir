// A graph with an extra operand, two results and a batch that is not outermost.
// RUN: gabbro run %s --arch gfx950 --verify %rocmlir_gen_flags | FileCheck %s
// RUN: gabbro run %s --arch gfx1100 --verify --sample 3 %rocmlir_gen_flags | FileCheck %s
// CHECK: PASS

func.func @fused(%a: memref<70x40x2xf16>, %b: memref<2x40x50xf16>, %out: memref<50x2x70xf16>,
                 %bias: memref<2x50x70xf32>, %raw: memref<2x70x50xf32>) attributes {gabbro.kernel} {
  %0 = graph.read %a : memref<70x40x2xf16> -> tensor<70x40x2xf16>
  %1 = graph.transpose %0 [2, 0, 1] : tensor<70x40x2xf16> -> tensor<2x70x40xf16>
  %2 = graph.read %b : memref<2x40x50xf16> -> tensor<2x40x50xf16>
  %3 = graph.gemm %1, %2 : tensor<2x70x40xf16>, tensor<2x40x50xf16> -> tensor<2x70x50xf32>
  %4 = graph.transpose %3 [0, 2, 1] : tensor<2x70x50xf32> -> tensor<2x50x70xf32>
  %5 = graph.read %bias : memref<2x50x70xf32> -> tensor<2x50x70xf32>
  %6 = graph.map %4, %5 : tensor<2x50x70xf32>, tensor<2x50x70xf32> -> tensor<2x50x70xf16> {
  ^bb0(%x: f32, %y: f32):
    %zero = arith.constant 0.0 : f32
    %sum = arith.addf %x, %y : f32
    %relu = arith.maximumf %sum, %zero : f32
    %half = arith.truncf %relu : f32 to f16
    graph.yield %half : f16
  }
  %7 = graph.transpose %6 [1, 0, 2] : tensor<2x50x70xf16> -> tensor<50x2x70xf16>
  graph.write %7, %out : tensor<50x2x70xf16>, memref<50x2x70xf16>
  graph.write %3, %raw : tensor<2x70x50xf32>, memref<2x70x50xf32>
  return
}
