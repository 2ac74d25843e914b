// RUN: gabbro opt --gabbro-import-migraphx %s | FileCheck %s

// Dense layouts keep their dimensions, whatever the stride of a length of 1. Others are flat.
// CHECK-LABEL: @buffers(%arg0: memref<1x5x6x8xf16>, %arg1: memref<8xf16>, %arg2: memref<364xf16>)
// CHECK-SAME: gabbro.kernel = {arch = "gfx942:xnack-", chiplets = 2 : i64, compute_units = 80 : i64}
// CHECK: graph.transpose %{{.*}} [0, 3, 1, 2]
// CHECK: graph.read %arg1 {strides = array<i64: 0, 1, 0, 0>}
// CHECK: graph.write %{{.*}}, %arg2 {strides = array<i64: 0, 46, 9, 1>}
!last = !migraphx.shaped<1x8x5x6xf16, 7x1x48x8>
!bias = !migraphx.shaped<1x8x5x6xf16, 0x1x0x0>
!gaps = !migraphx.shaped<1x8x5x6xf16, 1x46x9x1>
func.func @buffers(%x: !last, %b: !bias) -> !gaps
    attributes {kernel = "mixr", arch = "gfx942:xnack-", num_cu = 80, rock.num_chiplets = 2} {
  %0 = migraphx.add %x, %b : !last, !bias -> !gaps
  return %0 : !gaps
}

// A product's sums reach a conversion to f32 unrounded, even through a view.
// CHECK-LABEL: @unrounded
// CHECK-NOT: arith.truncf
// CHECK: return
!square = !migraphx.shaped<4x4xf16, 4x1>
func.func @unrounded(%x: !square) -> !migraphx.shaped<16xf32, 1> {
  %0 = migraphx.dot %x, %x : !square, !square -> !square
  %1 = migraphx.reshape %0 {dims = [-1]} : !square -> <16xf16, 1>
  %2 = migraphx.convert %1 : <16xf16, 1> to <16xf32, 1>
  return %2 : !migraphx.shaped<16xf32, 1>
}

// A splat is a constant in its map, and a literal that counts takes no memory either.
// CHECK-LABEL: @literals
// CHECK-NOT: graph.constant
// CHECK: %[[IOTA:.*]] = graph.iota 0
// CHECK: graph.map %[[IOTA]] :
// CHECK: arith.constant 7 : i32
// CHECK: arith.divui
!four = !migraphx.shaped<4xui32, 1>
func.func @literals() -> !four {
  %0 = migraphx.literal(dense<[0, 1, 2, 3]> : tensor<4xui32>) : !four
  %1 = migraphx.literal(dense<7> : tensor<1xui32>) : <1xui32, 0>
  %2 = migraphx.multibroadcast %1 {out_lens = [4]} : <1xui32, 0> -> !four
  %3 = migraphx.div %0, %2 : !four, !four -> !four
  return %3 : !four
}
