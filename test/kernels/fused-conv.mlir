// A strided convolution whose epilogue reads a residual in another layout than the output's.
// RUN: gabbro run %s --arch gfx942 --verify %rocmlir_gen_flags | FileCheck %s
// RUN: gabbro run %s --arch gfx1201 --verify --config gabbro1:split=2 %rocmlir_gen_flags | FileCheck %s
// CHECK: PASS

func.func @residual(%filter: memref<1x24x16x3x3xf16>, %input: memref<2x17x17x1x16xf16>,
                    %residual: memref<2x1x24x9x9xf32>, %out: memref<2x9x9x1x24xf16>)
    attributes {gabbro.kernel} {
  %0 = graph.read %filter : memref<1x24x16x3x3xf16> -> tensor<1x24x16x3x3xf16>
  %1 = graph.read %input : memref<2x17x17x1x16xf16> -> tensor<2x17x17x1x16xf16>
  %2 = graph.transpose %1 [0, 3, 4, 1, 2] : tensor<2x17x17x1x16xf16> -> tensor<2x1x16x17x17xf16>
  %3 = graph.conv "output" of %0, %2 strides [2, 2] dilations [1, 1] padding [1, 1]
      : tensor<1x24x16x3x3xf16>, tensor<2x1x16x17x17xf16> -> tensor<2x1x24x9x9xf32>
  %4 = graph.read %residual : memref<2x1x24x9x9xf32> -> tensor<2x1x24x9x9xf32>
  %5 = graph.map %3, %4 : tensor<2x1x24x9x9xf32>, tensor<2x1x24x9x9xf32> -> tensor<2x1x24x9x9xf16> {
  ^bb0(%x: f32, %y: f32):
    %zero = arith.constant 0.0 : f32
    %sum = arith.addf %x, %y : f32
    %relu = arith.maximumf %sum, %zero : f32
    %half = arith.truncf %relu : f32 to f16
    graph.yield %half : f16
  }
  %6 = graph.transpose %5 [0, 3, 4, 1, 2] : tensor<2x1x24x9x9xf16> -> tensor<2x9x9x1x24xf16>
  graph.write %6, %out : tensor<2x9x9x1x24xf16>, memref<2x9x9x1x24xf16>
  return
}
