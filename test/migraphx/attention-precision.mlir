// The scores of f16 attention reach the softmax in f32, unrounded.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_attention_precision(
    %q: !migraphx.shaped<2x3x37x24xf16, 2664x888x24x1>,
    %k: !migraphx.shaped<2x3x45x24xf16, 3240x1080x24x1>,
    %v: !migraphx.shaped<2x3x45x24xf16, 3240x1080x24x1>)
    -> !migraphx.shaped<2x3x37x24xf16, 2664x888x24x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.transpose %k {permutation = [0, 1, 3, 2]} : <2x3x45x24xf16, 3240x1080x24x1> -> <2x3x24x45xf16, 3240x1080x1x24>
  %1 = migraphx.dot %q, %0 : <2x3x37x24xf16, 2664x888x24x1>, <2x3x24x45xf16, 3240x1080x1x24> -> <2x3x37x45xf16, 4995x1665x45x1>
  %2 = migraphx.convert %1 {target_type = 2 : i64} : <2x3x37x45xf16, 4995x1665x45x1> to <2x3x37x45xf32, 4995x1665x45x1>
  %3 = migraphx.literal(dense<0.25> : tensor<1xf32>) : <1xf32, 1>
  %4 = migraphx.multibroadcast %3 {out_dyn_dims = [], out_lens = [2, 3, 37, 45]} : <1xf32, 1> -> <2x3x37x45xf32, 0x0x0x0>
  %5 = migraphx.mul %2, %4 : <2x3x37x45xf32, 4995x1665x45x1>, <2x3x37x45xf32, 0x0x0x0> -> <2x3x37x45xf32, 4995x1665x45x1>
  %6 = migraphx.reshape %5 {dims = [2, 3, 37, 45]} : <2x3x37x45xf32, 4995x1665x45x1> -> <2x3x37x45xf32, 4995x1665x45x1>
  %7 = migraphx.reduce_max %6 {axes = [3]} : <2x3x37x45xf32, 4995x1665x45x1> -> <2x3x37x1xf32, 111x37x1x1>
  %8 = migraphx.reshape %7 {dims = [2, 3, 37, 1]} : <2x3x37x1xf32, 111x37x1x1> -> <2x3x37x1xf32, 111x37x1x1>
  %9 = migraphx.multibroadcast %8 {out_dyn_dims = [], out_lens = [2, 3, 37, 45]} : <2x3x37x1xf32, 111x37x1x1> -> <2x3x37x45xf32, 111x37x1x0>
  %10 = migraphx.sub %5, %9 : <2x3x37x45xf32, 4995x1665x45x1>, <2x3x37x45xf32, 111x37x1x0> -> <2x3x37x45xf32, 4995x1665x45x1>
  %11 = migraphx.exp %10 : <2x3x37x45xf32, 4995x1665x45x1> -> <2x3x37x45xf32, 4995x1665x45x1>
  %12 = migraphx.reshape %11 {dims = [2, 3, 37, 45]} : <2x3x37x45xf32, 4995x1665x45x1> -> <2x3x37x45xf32, 4995x1665x45x1>
  %13 = migraphx.reduce_sum %12 {axes = [3]} : <2x3x37x45xf32, 4995x1665x45x1> -> <2x3x37x1xf32, 111x37x1x1>
  %14 = migraphx.reshape %13 {dims = [2, 3, 37, 1]} : <2x3x37x1xf32, 111x37x1x1> -> <2x3x37x1xf32, 111x37x1x1>
  %15 = migraphx.multibroadcast %14 {out_dyn_dims = [], out_lens = [2, 3, 37, 45]} : <2x3x37x1xf32, 111x37x1x1> -> <2x3x37x45xf32, 111x37x1x0>
  %16 = migraphx.div %11, %15 : <2x3x37x45xf32, 4995x1665x45x1>, <2x3x37x45xf32, 111x37x1x0> -> <2x3x37x45xf32, 4995x1665x45x1>
  %17 = migraphx.convert %16 {target_type = 1 : i64} : <2x3x37x45xf32, 4995x1665x45x1> to <2x3x37x45xf16, 4995x1665x45x1>
  %18 = migraphx.dot %17, %v : <2x3x37x45xf16, 4995x1665x45x1>, <2x3x45x24xf16, 3240x1080x24x1> -> <2x3x37x24xf16, 2664x888x24x1>
  return %18 : !migraphx.shaped<2x3x37x24xf16, 2664x888x24x1>
}
