// Attention over a cache of keys whose length is an argument, in a sliding window.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_attention_window(
    %q: !migraphx.shaped<2x3x1x24xf16, 72x24x24x1>,
    %k: !migraphx.shaped<2x3x21x24xf16, 1512x504x24x1>,
    %n: !migraphx.shaped<2x1x1x1xsi32, 1x1x1x1>,
    %v: !migraphx.shaped<2x3x21x24xf16, 1512x504x24x1>)
    -> !migraphx.shaped<2x3x1x24xf16, 72x24x24x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.transpose %k {permutation = [0, 1, 3, 2]} : <2x3x21x24xf16, 1512x504x24x1> -> <2x3x24x21xf16, 1512x504x1x24>
  %1 = migraphx.dot %q, %0 : <2x3x1x24xf16, 72x24x24x1>, <2x3x24x21xf16, 1512x504x1x24> -> <2x3x1x21xf16, 63x21x21x1>
  %2 = migraphx.literal(dense<[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]> : tensor<21xsi32>) : <21xsi32, 1>
  %3 = migraphx.multibroadcast %2 {out_dyn_dims = [], out_lens = [2, 3, 1, 21]} : <21xsi32, 1> -> <2x3x1x21xsi32, 0x0x0x1>
  %4 = migraphx.literal(dense<0xFC00> : tensor<1xf16>) : <1xf16, 1>
  %5 = migraphx.multibroadcast %4 {out_dyn_dims = [], out_lens = [2, 3, 1, 21]} : <1xf16, 1> -> <2x3x1x21xf16, 0x0x0x0>
  %6 = migraphx.multibroadcast %n {out_dyn_dims = [], out_lens = [2, 3, 1, 21]} : <2x1x1x1xsi32, 1x1x1x1> -> <2x3x1x21xsi32, 1x0x1x0>
  %7 = migraphx.greater %3, %6 : <2x3x1x21xsi32, 0x0x0x1>, <2x3x1x21xsi32, 1x0x1x0> -> <2x3x1x21xsi32, 63x21x21x1>
  %8 = migraphx.convert %7 {target_type = 0 : i64} : <2x3x1x21xsi32, 63x21x21x1> to <2x3x1x21xsi8, 63x21x21x1>
  %9 = migraphx.where %8, %5, %1 : <2x3x1x21xsi8, 63x21x21x1>, <2x3x1x21xf16, 0x0x0x0>, <2x3x1x21xf16, 63x21x21x1> -> <2x3x1x21xf16, 63x21x21x1>
  %10 = migraphx.literal(dense<5> : tensor<1xsi32>) : <1xsi32, 1>
  %11 = migraphx.multibroadcast %10 {out_dyn_dims = [], out_lens = [2, 1, 1, 1]} : <1xsi32, 1> -> <2x1x1x1xsi32, 0x0x0x1>
  %12 = migraphx.sub %n, %11 : <2x1x1x1xsi32, 1x1x1x1>, <2x1x1x1xsi32, 0x0x0x1> -> <2x1x1x1xsi32, 1x1x1x1>
  %13 = migraphx.multibroadcast %12 {out_dyn_dims = [], out_lens = [2, 3, 1, 21]} : <2x1x1x1xsi32, 1x1x1x1> -> <2x3x1x21xsi32, 1x0x1x0>
  %14 = migraphx.greater %13, %3 : <2x3x1x21xsi32, 1x0x1x0>, <2x3x1x21xsi32, 0x0x0x1> -> <2x3x1x21xsi32, 63x21x21x1>
  %15 = migraphx.convert %14 {target_type = 0 : i64} : <2x3x1x21xsi32, 63x21x21x1> to <2x3x1x21xsi8, 63x21x21x1>
  %16 = migraphx.where %15, %5, %9 : <2x3x1x21xsi8, 63x21x21x1>, <2x3x1x21xf16, 0x0x0x0>, <2x3x1x21xf16, 63x21x21x1> -> <2x3x1x21xf16, 63x21x21x1>
  %17 = migraphx.reshape %16 {dims = [2, 3, 1, 21]} : <2x3x1x21xf16, 63x21x21x1> -> <2x3x1x21xf16, 63x21x21x1>
  %18 = migraphx.reduce_max %17 {axes = [3]} : <2x3x1x21xf16, 63x21x21x1> -> <2x3x1x1xf16, 3x1x1x1>
  %19 = migraphx.reshape %18 {dims = [2, 3, 1, 1]} : <2x3x1x1xf16, 3x1x1x1> -> <2x3x1x1xf16, 3x1x1x1>
  %20 = migraphx.multibroadcast %19 {out_dyn_dims = [], out_lens = [2, 3, 1, 21]} : <2x3x1x1xf16, 3x1x1x1> -> <2x3x1x21xf16, 3x1x1x0>
  %21 = migraphx.sub %16, %20 : <2x3x1x21xf16, 63x21x21x1>, <2x3x1x21xf16, 3x1x1x0> -> <2x3x1x21xf16, 63x21x21x1>
  %22 = migraphx.exp %21 : <2x3x1x21xf16, 63x21x21x1> -> <2x3x1x21xf16, 63x21x21x1>
  %23 = migraphx.reshape %22 {dims = [2, 3, 1, 21]} : <2x3x1x21xf16, 63x21x21x1> -> <2x3x1x21xf16, 63x21x21x1>
  %24 = migraphx.reduce_sum %23 {axes = [3]} : <2x3x1x21xf16, 63x21x21x1> -> <2x3x1x1xf16, 3x1x1x1>
  %25 = migraphx.reshape %24 {dims = [2, 3, 1, 1]} : <2x3x1x1xf16, 3x1x1x1> -> <2x3x1x1xf16, 3x1x1x1>
  %26 = migraphx.multibroadcast %25 {out_dyn_dims = [], out_lens = [2, 3, 1, 21]} : <2x3x1x1xf16, 3x1x1x1> -> <2x3x1x21xf16, 3x1x1x0>
  %27 = migraphx.div %22, %26 : <2x3x1x21xf16, 63x21x21x1>, <2x3x1x21xf16, 3x1x1x0> -> <2x3x1x21xf16, 63x21x21x1>
  %28 = migraphx.dot %27, %v : <2x3x1x21xf16, 63x21x21x1>, <2x3x21x24xf16, 1512x504x24x1> -> <2x3x1x24xf16, 72x24x24x1>
  return %28 : !migraphx.shaped<2x3x1x24xf16, 72x24x24x1>
}
