// Causal attention, by a triangular literal.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_attention_causal_literal(
    %q: !migraphx.shaped<2x9x24xf16, 216x24x1>,
    %k: !migraphx.shaped<2x9x24xf16, 216x24x1>,
    %v: !migraphx.shaped<2x9x24xf16, 216x24x1>)
    -> !migraphx.shaped<2x9x24xf16, 216x24x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.transpose %k {permutation = [0, 2, 1]} : <2x9x24xf16, 216x24x1> -> <2x24x9xf16, 216x1x24>
  %1 = migraphx.dot %q, %0 : <2x9x24xf16, 216x24x1>, <2x24x9xf16, 216x1x24> -> <2x9x9xf16, 81x9x1>
  %2 = migraphx.literal(dense<[[0, 1, 1, 1, 1, 1, 1, 1, 1], [0, 0, 1, 1, 1, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1, 1, 1, 1], [0, 0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 0, 0, 0, 1, 1, 1], [0, 0, 0, 0, 0, 0, 0, 1, 1], [0, 0, 0, 0, 0, 0, 0, 0, 1], [0, 0, 0, 0, 0, 0, 0, 0, 0]]> : tensor<9x9xsi8>) : <9x9xsi8, 9x1>
  %3 = migraphx.multibroadcast %2 {out_dyn_dims = [], out_lens = [2, 9, 9]} : <9x9xsi8, 9x1> -> <2x9x9xsi8, 0x9x1>
  %4 = migraphx.literal(dense<0xFC00> : tensor<1xf16>) : <1xf16, 1>
  %5 = migraphx.multibroadcast %4 {out_dyn_dims = [], out_lens = [2, 9, 9]} : <1xf16, 1> -> <2x9x9xf16, 0x0x0>
  %6 = migraphx.where %3, %5, %1 : <2x9x9xsi8, 0x9x1>, <2x9x9xf16, 0x0x0>, <2x9x9xf16, 81x9x1> -> <2x9x9xf16, 81x9x1>
  %7 = migraphx.reshape %6 {dims = [2, 9, 9]} : <2x9x9xf16, 81x9x1> -> <2x9x9xf16, 81x9x1>
  %8 = migraphx.reduce_max %7 {axes = [2]} : <2x9x9xf16, 81x9x1> -> <2x9x1xf16, 9x1x1>
  %9 = migraphx.reshape %8 {dims = [2, 9, 1]} : <2x9x1xf16, 9x1x1> -> <2x9x1xf16, 9x1x1>
  %10 = migraphx.multibroadcast %9 {out_dyn_dims = [], out_lens = [2, 9, 9]} : <2x9x1xf16, 9x1x1> -> <2x9x9xf16, 9x1x0>
  %11 = migraphx.sub %6, %10 : <2x9x9xf16, 81x9x1>, <2x9x9xf16, 9x1x0> -> <2x9x9xf16, 81x9x1>
  %12 = migraphx.exp %11 : <2x9x9xf16, 81x9x1> -> <2x9x9xf16, 81x9x1>
  %13 = migraphx.reshape %12 {dims = [2, 9, 9]} : <2x9x9xf16, 81x9x1> -> <2x9x9xf16, 81x9x1>
  %14 = migraphx.reduce_sum %13 {axes = [2]} : <2x9x9xf16, 81x9x1> -> <2x9x1xf16, 9x1x1>
  %15 = migraphx.reshape %14 {dims = [2, 9, 1]} : <2x9x1xf16, 9x1x1> -> <2x9x1xf16, 9x1x1>
  %16 = migraphx.multibroadcast %15 {out_dyn_dims = [], out_lens = [2, 9, 9]} : <2x9x1xf16, 9x1x1> -> <2x9x9xf16, 9x1x0>
  %17 = migraphx.div %12, %16 : <2x9x9xf16, 81x9x1>, <2x9x9xf16, 9x1x0> -> <2x9x9xf16, 81x9x1>
  %18 = migraphx.dot %17, %v : <2x9x9xf16, 81x9x1>, <2x9x24xf16, 216x24x1> -> <2x9x24xf16, 216x24x1>
  return %18 : !migraphx.shaped<2x9x24xf16, 216x24x1>
}
