// Attention with a mask that is an argument, and a finite fill.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_attention_mask(
    %q: !migraphx.shaped<2x37x24xf16, 888x24x1>,
    %k: !migraphx.shaped<2x45x24xf16, 1080x24x1>,
    %mask: !migraphx.shaped<2x37x45xsi8, 45x0x1>,
    %v: !migraphx.shaped<2x45x24xf16, 1080x24x1>)
    -> !migraphx.shaped<2x37x24xf16, 888x24x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.transpose %k {permutation = [0, 2, 1]} : <2x45x24xf16, 1080x24x1> -> <2x24x45xf16, 1080x1x24>
  %1 = migraphx.dot %q, %0 : <2x37x24xf16, 888x24x1>, <2x24x45xf16, 1080x1x24> -> <2x37x45xf16, 1665x45x1>
  %2 = migraphx.literal(dense<-1.0e4> : tensor<1xf16>) : <1xf16, 1>
  %3 = migraphx.multibroadcast %2 {out_dyn_dims = [], out_lens = [2, 37, 45]} : <1xf16, 1> -> <2x37x45xf16, 0x0x0>
  %4 = migraphx.where %mask, %1, %3 : <2x37x45xsi8, 45x0x1>, <2x37x45xf16, 1665x45x1>, <2x37x45xf16, 0x0x0> -> <2x37x45xf16, 1665x45x1>
  %5 = migraphx.reshape %4 {dims = [2, 37, 45]} : <2x37x45xf16, 1665x45x1> -> <2x37x45xf16, 1665x45x1>
  %6 = migraphx.reduce_max %5 {axes = [2]} : <2x37x45xf16, 1665x45x1> -> <2x37x1xf16, 37x1x1>
  %7 = migraphx.reshape %6 {dims = [2, 37, 1]} : <2x37x1xf16, 37x1x1> -> <2x37x1xf16, 37x1x1>
  %8 = migraphx.multibroadcast %7 {out_dyn_dims = [], out_lens = [2, 37, 45]} : <2x37x1xf16, 37x1x1> -> <2x37x45xf16, 37x1x0>
  %9 = migraphx.sub %4, %8 : <2x37x45xf16, 1665x45x1>, <2x37x45xf16, 37x1x0> -> <2x37x45xf16, 1665x45x1>
  %10 = migraphx.exp %9 : <2x37x45xf16, 1665x45x1> -> <2x37x45xf16, 1665x45x1>
  %11 = migraphx.reshape %10 {dims = [2, 37, 45]} : <2x37x45xf16, 1665x45x1> -> <2x37x45xf16, 1665x45x1>
  %12 = migraphx.reduce_sum %11 {axes = [2]} : <2x37x45xf16, 1665x45x1> -> <2x37x1xf16, 37x1x1>
  %13 = migraphx.reshape %12 {dims = [2, 37, 1]} : <2x37x1xf16, 37x1x1> -> <2x37x1xf16, 37x1x1>
  %14 = migraphx.multibroadcast %13 {out_dyn_dims = [], out_lens = [2, 37, 45]} : <2x37x1xf16, 37x1x1> -> <2x37x45xf16, 37x1x0>
  %15 = migraphx.div %10, %14 : <2x37x45xf16, 1665x45x1>, <2x37x45xf16, 37x1x0> -> <2x37x45xf16, 1665x45x1>
  %16 = migraphx.dot %15, %v : <2x37x45xf16, 1665x45x1>, <2x45x24xf16, 1080x24x1> -> <2x37x24xf16, 888x24x1>
  return %16 : !migraphx.shaped<2x37x24xf16, 888x24x1>
}
