// Causal attention, by a comparison of index literals.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_attention_causal_indices(
    %q: !migraphx.shaped<2x21x24xf16, 504x24x1>,
    %k: !migraphx.shaped<2x21x24xf16, 504x24x1>,
    %v: !migraphx.shaped<2x21x24xf16, 504x24x1>)
    -> !migraphx.shaped<2x21x24xf16, 504x24x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.transpose %k {permutation = [0, 2, 1]} : <2x21x24xf16, 504x24x1> -> <2x24x21xf16, 504x1x24>
  %1 = migraphx.dot %q, %0 : <2x21x24xf16, 504x24x1>, <2x24x21xf16, 504x1x24> -> <2x21x21xf16, 441x21x1>
  %2 = migraphx.literal(dense<[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]> : tensor<21xsi32>) : <21xsi32, 1>
  %3 = migraphx.multibroadcast %2 {out_dyn_dims = [], out_lens = [2, 21, 21]} : <21xsi32, 1> -> <2x21x21xsi32, 0x0x1>
  %4 = migraphx.literal(dense<[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]> : tensor<21xsi32>) : <21xsi32, 1>
  %5 = migraphx.reshape %4 {dims = [21, 1]} : <21xsi32, 1> -> <21x1xsi32, 1x1>
  %6 = migraphx.multibroadcast %5 {out_dyn_dims = [], out_lens = [2, 21, 21]} : <21x1xsi32, 1x1> -> <2x21x21xsi32, 0x1x0>
  %7 = migraphx.greater %3, %6 : <2x21x21xsi32, 0x0x1>, <2x21x21xsi32, 0x1x0> -> <2x21x21xsi32, 441x21x1>
  %8 = migraphx.convert %7 {target_type = 0 : i64} : <2x21x21xsi32, 441x21x1> to <2x21x21xsi8, 441x21x1>
  %9 = migraphx.literal(dense<0xFC00> : tensor<1xf16>) : <1xf16, 1>
  %10 = migraphx.multibroadcast %9 {out_dyn_dims = [], out_lens = [2, 21, 21]} : <1xf16, 1> -> <2x21x21xf16, 0x0x0>
  %11 = migraphx.where %8, %10, %1 : <2x21x21xsi8, 441x21x1>, <2x21x21xf16, 0x0x0>, <2x21x21xf16, 441x21x1> -> <2x21x21xf16, 441x21x1>
  %12 = migraphx.reshape %11 {dims = [2, 21, 21]} : <2x21x21xf16, 441x21x1> -> <2x21x21xf16, 441x21x1>
  %13 = migraphx.reduce_max %12 {axes = [2]} : <2x21x21xf16, 441x21x1> -> <2x21x1xf16, 21x1x1>
  %14 = migraphx.reshape %13 {dims = [2, 21, 1]} : <2x21x1xf16, 21x1x1> -> <2x21x1xf16, 21x1x1>
  %15 = migraphx.multibroadcast %14 {out_dyn_dims = [], out_lens = [2, 21, 21]} : <2x21x1xf16, 21x1x1> -> <2x21x21xf16, 21x1x0>
  %16 = migraphx.sub %11, %15 : <2x21x21xf16, 441x21x1>, <2x21x21xf16, 21x1x0> -> <2x21x21xf16, 441x21x1>
  %17 = migraphx.exp %16 : <2x21x21xf16, 441x21x1> -> <2x21x21xf16, 441x21x1>
  %18 = migraphx.reshape %17 {dims = [2, 21, 21]} : <2x21x21xf16, 441x21x1> -> <2x21x21xf16, 441x21x1>
  %19 = migraphx.reduce_sum %18 {axes = [2]} : <2x21x21xf16, 441x21x1> -> <2x21x1xf16, 21x1x1>
  %20 = migraphx.reshape %19 {dims = [2, 21, 1]} : <2x21x1xf16, 21x1x1> -> <2x21x1xf16, 21x1x1>
  %21 = migraphx.multibroadcast %20 {out_dyn_dims = [], out_lens = [2, 21, 21]} : <2x21x1xf16, 21x1x1> -> <2x21x21xf16, 21x1x0>
  %22 = migraphx.div %17, %21 : <2x21x21xf16, 441x21x1>, <2x21x21xf16, 21x1x0> -> <2x21x21xf16, 441x21x1>
  %23 = migraphx.dot %22, %v : <2x21x21xf16, 441x21x1>, <2x21x24xf16, 504x24x1> -> <2x21x24xf16, 504x24x1>
  return %23 : !migraphx.shaped<2x21x24xf16, 504x24x1>
}
