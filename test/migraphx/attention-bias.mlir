// Attention with a bias.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_attention_bias(
    %q: !migraphx.shaped<2x37x24xf16, 888x24x1>,
    %k: !migraphx.shaped<2x45x24xf16, 1080x24x1>,
    %bias: !migraphx.shaped<2x37x45xf16, 0x45x1>,
    %v: !migraphx.shaped<2x45x24xf16, 1080x24x1>)
    -> !migraphx.shaped<2x37x24xf16, 888x24x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.transpose %k {permutation = [0, 2, 1]} : <2x45x24xf16, 1080x24x1> -> <2x24x45xf16, 1080x1x24>
  %1 = migraphx.dot %q, %0 : <2x37x24xf16, 888x24x1>, <2x24x45xf16, 1080x1x24> -> <2x37x45xf16, 1665x45x1>
  %2 = migraphx.add %1, %bias : <2x37x45xf16, 1665x45x1>, <2x37x45xf16, 0x45x1> -> <2x37x45xf16, 1665x45x1>
  %3 = migraphx.reshape %2 {dims = [2, 37, 45]} : <2x37x45xf16, 1665x45x1> -> <2x37x45xf16, 1665x45x1>
  %4 = migraphx.reduce_max %3 {axes = [2]} : <2x37x45xf16, 1665x45x1> -> <2x37x1xf16, 37x1x1>
  %5 = migraphx.reshape %4 {dims = [2, 37, 1]} : <2x37x1xf16, 37x1x1> -> <2x37x1xf16, 37x1x1>
  %6 = migraphx.multibroadcast %5 {out_dyn_dims = [], out_lens = [2, 37, 45]} : <2x37x1xf16, 37x1x1> -> <2x37x45xf16, 37x1x0>
  %7 = migraphx.sub %2, %6 : <2x37x45xf16, 1665x45x1>, <2x37x45xf16, 37x1x0> -> <2x37x45xf16, 1665x45x1>
  %8 = migraphx.exp %7 : <2x37x45xf16, 1665x45x1> -> <2x37x45xf16, 1665x45x1>
  %9 = migraphx.reshape %8 {dims = [2, 37, 45]} : <2x37x45xf16, 1665x45x1> -> <2x37x45xf16, 1665x45x1>
  %10 = migraphx.reduce_sum %9 {axes = [2]} : <2x37x45xf16, 1665x45x1> -> <2x37x1xf16, 37x1x1>
  %11 = migraphx.reshape %10 {dims = [2, 37, 1]} : <2x37x1xf16, 37x1x1> -> <2x37x1xf16, 37x1x1>
  %12 = migraphx.multibroadcast %11 {out_dyn_dims = [], out_lens = [2, 37, 45]} : <2x37x1xf16, 37x1x1> -> <2x37x45xf16, 37x1x0>
  %13 = migraphx.div %8, %12 : <2x37x45xf16, 1665x45x1>, <2x37x45xf16, 37x1x0> -> <2x37x45xf16, 1665x45x1>
  %14 = migraphx.dot %13, %v : <2x37x45xf16, 1665x45x1>, <2x45x24xf16, 1080x24x1> -> <2x37x24xf16, 888x24x1>
  return %14 : !migraphx.shaped<2x37x24xf16, 888x24x1>
}
