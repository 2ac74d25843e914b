// MIGraphX's attention with a scale, a causal mask, a KV cache and a log-sum-exp is one operation,
// whose scores are the first product's sums, unrounded.
// RUN: rocmlir-driver -kernel-pipeline migraphx,highlevel %s | FileCheck %s --implicit-check-not=graph.reduce

// CHECK:      %[[SCORES:.*]] = graph.gemm
// CHECK-NOT:  graph.map
// CHECK:      %[[SUMS:.*]], %[[LSE:.*]] = graph.attention %[[SCORES]], %{{.*}} last %{{.*}} : tensor<2xi32>
// CHECK-SAME: causal = "top_left", scale = 1.25
// CHECK:      graph.reshape %[[LSE]]
// CHECK-NOT:  graph.gemm
func.func @f(%q: !migraphx.shaped<2x3x5x8xf16, 120x40x8x1>, %k: !migraphx.shaped<2x3x8x7xf16, 168x56x7x1>,
             %v: !migraphx.shaped<2x3x7x8xf16, 168x56x8x1>, %n: !migraphx.shaped<2x3x1x1xsi32, 1x0x0x0>)
    -> (!migraphx.shaped<2x3x5x8xf16, 120x40x8x1>, !migraphx.shaped<2x3x5x1xf32, 15x5x1x1>) attributes {rock.kernel, rock.arch = "gfx942"} {
  %scale = migraphx.literal(dense<0.125> : tensor<1xf16>) : <1xf16, 1>
  %lowest = migraphx.literal(dense<0xFC00> : tensor<1xf16>) : <1xf16, 1>
  %keys = migraphx.literal(dense<[0, 1, 2, 3, 4, 5, 6]> : tensor<7xsi32>) : <7xsi32, 1>
  %later = migraphx.literal(dense<[[0, 1, 1, 1, 1, 1, 1], [0, 0, 1, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1, 1], [0, 0, 0, 0, 0, 1, 1]]> : tensor<5x7xsi8>) : <5x7xsi8, 7x1>
  %scales = migraphx.multibroadcast %scale {out_dyn_dims = [], out_lens = [2, 3, 5, 7]} : <1xf16, 1> -> <2x3x5x7xf16, 0x0x0x0>
  %fill = migraphx.multibroadcast %lowest {out_dyn_dims = [], out_lens = [2, 3, 5, 7]} : <1xf16, 1> -> <2x3x5x7xf16, 0x0x0x0>
  %columns = migraphx.multibroadcast %keys {out_dyn_dims = [], out_lens = [2, 3, 5, 7]} : <7xsi32, 1> -> <2x3x5x7xsi32, 0x0x0x1>
  %last = migraphx.multibroadcast %n {out_dyn_dims = [], out_lens = [2, 3, 5, 7]} : <2x3x1x1xsi32, 1x0x0x0> -> <2x3x5x7xsi32, 1x0x0x0>
  %causal = migraphx.multibroadcast %later {out_dyn_dims = [], out_lens = [2, 3, 5, 7]} : <5x7xsi8, 7x1> -> <2x3x5x7xsi8, 0x0x7x1>
  %past = migraphx.greater %columns, %last : <2x3x5x7xsi32, 0x0x0x1>, <2x3x5x7xsi32, 1x0x0x0> -> <2x3x5x7xsi32, 105x35x7x1>
  %unused = migraphx.convert %past {target_type = 0 : i64} : <2x3x5x7xsi32, 105x35x7x1> to <2x3x5x7xsi8, 105x35x7x1>
  %0 = migraphx.dot %q, %k : <2x3x5x8xf16, 120x40x8x1>, <2x3x8x7xf16, 168x56x7x1> -> <2x3x5x7xf16, 105x35x7x1>
  %1 = migraphx.mul %0, %scales : <2x3x5x7xf16, 105x35x7x1>, <2x3x5x7xf16, 0x0x0x0> -> <2x3x5x7xf16, 105x35x7x1>
  %2 = migraphx.where %causal, %fill, %1 : <2x3x5x7xsi8, 0x0x7x1>, <2x3x5x7xf16, 0x0x0x0>, <2x3x5x7xf16, 105x35x7x1> -> <2x3x5x7xf16, 105x35x7x1>
  %3 = migraphx.where %unused, %fill, %2 : <2x3x5x7xsi8, 105x35x7x1>, <2x3x5x7xf16, 0x0x0x0>, <2x3x5x7xf16, 105x35x7x1> -> <2x3x5x7xf16, 105x35x7x1>
  %4 = migraphx.convert %3 {target_type = 2 : i64} : <2x3x5x7xf16, 105x35x7x1> to <2x3x5x7xf32, 105x35x7x1>
  %5 = migraphx.reduce_max %4 {axes = [3]} : <2x3x5x7xf32, 105x35x7x1> -> <2x3x5x1xf32, 15x5x1x1>
  %6 = migraphx.multibroadcast %5 {out_dyn_dims = [], out_lens = [2, 3, 5, 7]} : <2x3x5x1xf32, 15x5x1x1> -> <2x3x5x7xf32, 15x5x1x0>
  %7 = migraphx.sub %4, %6 : <2x3x5x7xf32, 105x35x7x1>, <2x3x5x7xf32, 15x5x1x0> -> <2x3x5x7xf32, 105x35x7x1>
  %8 = migraphx.exp %7 : <2x3x5x7xf32, 105x35x7x1> -> <2x3x5x7xf32, 105x35x7x1>
  %9 = migraphx.reduce_sum %8 {axes = [3]} : <2x3x5x7xf32, 105x35x7x1> -> <2x3x5x1xf32, 15x5x1x1>
  %10 = migraphx.multibroadcast %9 {out_dyn_dims = [], out_lens = [2, 3, 5, 7]} : <2x3x5x1xf32, 15x5x1x1> -> <2x3x5x7xf32, 15x5x1x0>
  %11 = migraphx.div %8, %10 : <2x3x5x7xf32, 105x35x7x1>, <2x3x5x7xf32, 15x5x1x0> -> <2x3x5x7xf32, 105x35x7x1>
  %12 = migraphx.convert %11 {target_type = 1 : i64} : <2x3x5x7xf32, 105x35x7x1> to <2x3x5x7xf16, 105x35x7x1>
  %13 = migraphx.dot %12, %v : <2x3x5x7xf16, 105x35x7x1>, <2x3x7x8xf16, 168x56x8x1> -> <2x3x5x8xf16, 120x40x8x1>
  %14 = migraphx.log %9 : <2x3x5x1xf32, 15x5x1x1> -> <2x3x5x1xf32, 15x5x1x1>
  %15 = migraphx.add %5, %14 : <2x3x5x1xf32, 15x5x1x1>, <2x3x5x1xf32, 15x5x1x1> -> <2x3x5x1xf32, 15x5x1x1>
  return %13, %15 : !migraphx.shaped<2x3x5x8xf16, 120x40x8x1>, !migraphx.shaped<2x3x5x1xf32, 15x5x1x1>
}
