// Attention with its log-sum-exp as a second result.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_attention_log_sum_exp(
    %q: !migraphx.shaped<2x37x24xf32, 888x24x1>,
    %k: !migraphx.shaped<2x45x24xf32, 1080x24x1>,
    %v: !migraphx.shaped<2x45x24xf32, 1080x24x1>)
    -> (!migraphx.shaped<2x37x24xf32, 888x24x1>, !migraphx.shaped<2x37x1xf32, 37x1x1>)
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.transpose %k {permutation = [0, 2, 1]} : <2x45x24xf32, 1080x24x1> -> <2x24x45xf32, 1080x1x24>
  %1 = migraphx.dot %q, %0 : <2x37x24xf32, 888x24x1>, <2x24x45xf32, 1080x1x24> -> <2x37x45xf32, 1665x45x1>
  %2 = migraphx.reshape %1 {dims = [2, 37, 45]} : <2x37x45xf32, 1665x45x1> -> <2x37x45xf32, 1665x45x1>
  %3 = migraphx.reduce_max %2 {axes = [2]} : <2x37x45xf32, 1665x45x1> -> <2x37x1xf32, 37x1x1>
  %4 = migraphx.reshape %3 {dims = [2, 37, 1]} : <2x37x1xf32, 37x1x1> -> <2x37x1xf32, 37x1x1>
  %5 = migraphx.multibroadcast %4 {out_dyn_dims = [], out_lens = [2, 37, 45]} : <2x37x1xf32, 37x1x1> -> <2x37x45xf32, 37x1x0>
  %6 = migraphx.sub %1, %5 : <2x37x45xf32, 1665x45x1>, <2x37x45xf32, 37x1x0> -> <2x37x45xf32, 1665x45x1>
  %7 = migraphx.exp %6 : <2x37x45xf32, 1665x45x1> -> <2x37x45xf32, 1665x45x1>
  %8 = migraphx.reshape %7 {dims = [2, 37, 45]} : <2x37x45xf32, 1665x45x1> -> <2x37x45xf32, 1665x45x1>
  %9 = migraphx.reduce_sum %8 {axes = [2]} : <2x37x45xf32, 1665x45x1> -> <2x37x1xf32, 37x1x1>
  %10 = migraphx.reshape %9 {dims = [2, 37, 1]} : <2x37x1xf32, 37x1x1> -> <2x37x1xf32, 37x1x1>
  %11 = migraphx.multibroadcast %10 {out_dyn_dims = [], out_lens = [2, 37, 45]} : <2x37x1xf32, 37x1x1> -> <2x37x45xf32, 37x1x0>
  %12 = migraphx.div %7, %11 : <2x37x45xf32, 1665x45x1>, <2x37x45xf32, 37x1x0> -> <2x37x45xf32, 1665x45x1>
  %13 = migraphx.dot %12, %v : <2x37x45xf32, 1665x45x1>, <2x45x24xf32, 1080x24x1> -> <2x37x24xf32, 888x24x1>
  %14 = migraphx.log %10 : <2x37x1xf32, 37x1x1> -> <2x37x1xf32, 37x1x1>
  %15 = migraphx.add %4, %14 : <2x37x1xf32, 37x1x1>, <2x37x1xf32, 37x1x1> -> <2x37x1xf32, 37x1x1>
  return %13, %15 : !migraphx.shaped<2x37x24xf32, 888x24x1>, !migraphx.shaped<2x37x1xf32, 37x1x1>
}
