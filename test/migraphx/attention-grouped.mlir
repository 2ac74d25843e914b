// Grouped heads, with queries sliced from a packed argument, and views after.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_attention_grouped(
    %qkv: !migraphx.shaped<2x10x7x24xf16, 1680x168x24x1>,
    %k: !migraphx.shaped<2x2x45x24xf16, 2160x1080x24x1>,
    %v: !migraphx.shaped<2x2x45x24xf16, 2160x1080x24x1>)
    -> !migraphx.shaped<2x7x144xf16, 1008x144x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.slice %qkv {axes = [1], ends = [6], starts = [0]} : <2x10x7x24xf16, 1680x168x24x1> -> <2x6x7x24xf16, 1680x168x24x1>
  %1 = migraphx.reshape %k {dims = [2, 2, 1, 45, 24]} : <2x2x45x24xf16, 2160x1080x24x1> -> <2x2x1x45x24xf16, 2160x1080x1080x24x1>
  %2 = migraphx.multibroadcast %1 {out_dyn_dims = [], out_lens = [2, 2, 3, 45, 24]} : <2x2x1x45x24xf16, 2160x1080x1080x24x1> -> <2x2x3x45x24xf16, 2160x1080x0x24x1>
  %3 = migraphx.reshape %2 {dims = [2, 6, 45, 24]} : <2x2x3x45x24xf16, 2160x1080x0x24x1> -> <2x6x45x24xf16, 6480x1080x24x1>
  %4 = migraphx.transpose %3 {permutation = [0, 1, 3, 2]} : <2x6x45x24xf16, 6480x1080x24x1> -> <2x6x24x45xf16, 6480x1080x1x24>
  %5 = migraphx.dot %0, %4 : <2x6x7x24xf16, 1680x168x24x1>, <2x6x24x45xf16, 6480x1080x1x24> -> <2x6x7x45xf16, 1890x315x45x1>
  %6 = migraphx.reshape %5 {dims = [2, 6, 7, 45]} : <2x6x7x45xf16, 1890x315x45x1> -> <2x6x7x45xf16, 1890x315x45x1>
  %7 = migraphx.reduce_max %6 {axes = [3]} : <2x6x7x45xf16, 1890x315x45x1> -> <2x6x7x1xf16, 42x7x1x1>
  %8 = migraphx.reshape %7 {dims = [2, 6, 7, 1]} : <2x6x7x1xf16, 42x7x1x1> -> <2x6x7x1xf16, 42x7x1x1>
  %9 = migraphx.multibroadcast %8 {out_dyn_dims = [], out_lens = [2, 6, 7, 45]} : <2x6x7x1xf16, 42x7x1x1> -> <2x6x7x45xf16, 42x7x1x0>
  %10 = migraphx.sub %5, %9 : <2x6x7x45xf16, 1890x315x45x1>, <2x6x7x45xf16, 42x7x1x0> -> <2x6x7x45xf16, 1890x315x45x1>
  %11 = migraphx.exp %10 : <2x6x7x45xf16, 1890x315x45x1> -> <2x6x7x45xf16, 1890x315x45x1>
  %12 = migraphx.reshape %11 {dims = [2, 6, 7, 45]} : <2x6x7x45xf16, 1890x315x45x1> -> <2x6x7x45xf16, 1890x315x45x1>
  %13 = migraphx.reduce_sum %12 {axes = [3]} : <2x6x7x45xf16, 1890x315x45x1> -> <2x6x7x1xf16, 42x7x1x1>
  %14 = migraphx.reshape %13 {dims = [2, 6, 7, 1]} : <2x6x7x1xf16, 42x7x1x1> -> <2x6x7x1xf16, 42x7x1x1>
  %15 = migraphx.multibroadcast %14 {out_dyn_dims = [], out_lens = [2, 6, 7, 45]} : <2x6x7x1xf16, 42x7x1x1> -> <2x6x7x45xf16, 42x7x1x0>
  %16 = migraphx.div %11, %15 : <2x6x7x45xf16, 1890x315x45x1>, <2x6x7x45xf16, 42x7x1x0> -> <2x6x7x45xf16, 1890x315x45x1>
  %17 = migraphx.reshape %v {dims = [2, 2, 1, 45, 24]} : <2x2x45x24xf16, 2160x1080x24x1> -> <2x2x1x45x24xf16, 2160x1080x1080x24x1>
  %18 = migraphx.multibroadcast %17 {out_dyn_dims = [], out_lens = [2, 2, 3, 45, 24]} : <2x2x1x45x24xf16, 2160x1080x1080x24x1> -> <2x2x3x45x24xf16, 2160x1080x0x24x1>
  %19 = migraphx.reshape %18 {dims = [2, 6, 45, 24]} : <2x2x3x45x24xf16, 2160x1080x0x24x1> -> <2x6x45x24xf16, 6480x1080x24x1>
  %20 = migraphx.dot %16, %19 : <2x6x7x45xf16, 1890x315x45x1>, <2x6x45x24xf16, 6480x1080x24x1> -> <2x6x7x24xf16, 1008x168x24x1>
  %21 = migraphx.transpose %20 {permutation = [0, 2, 1, 3]} : <2x6x7x24xf16, 1008x168x24x1> -> <2x7x6x24xf16, 1008x24x168x1>
  %22 = migraphx.reshape %21 {dims = [2, 7, 144]} : <2x7x6x24xf16, 1008x24x168x1> -> <2x7x144xf16, 1008x144x1>
  return %22 : !migraphx.shaped<2x7x144xf16, 1008x144x1>
}
