// Flash decoding: the keys are split along an extra batch dimension.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_attention_flash_decoding(
    %q: !migraphx.shaped<2x3x5x24xf16, 360x120x24x1>,
    %k: !migraphx.shaped<2x3x42x24xf16, 3024x1008x24x1>,
    %v: !migraphx.shaped<2x3x42x24xf16, 3024x1008x24x1>)
    -> (!migraphx.shaped<2x3x2x5x24xf16, 720x240x120x24x1>, !migraphx.shaped<2x3x2x5x1xf32, 30x10x5x1x1>)
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.reshape %q {dims = [2, 3, 1, 5, 24]} : <2x3x5x24xf16, 360x120x24x1> -> <2x3x1x5x24xf16, 360x120x120x24x1>
  %1 = migraphx.multibroadcast %0 {out_dyn_dims = [], out_lens = [2, 3, 2, 5, 24]} : <2x3x1x5x24xf16, 360x120x120x24x1> -> <2x3x2x5x24xf16, 360x120x0x24x1>
  %2 = migraphx.reshape %k {dims = [2, 3, 2, 21, 24]} : <2x3x42x24xf16, 3024x1008x24x1> -> <2x3x2x21x24xf16, 3024x1008x504x24x1>
  %3 = migraphx.transpose %2 {permutation = [0, 1, 2, 4, 3]} : <2x3x2x21x24xf16, 3024x1008x504x24x1> -> <2x3x2x24x21xf16, 3024x1008x504x1x24>
  %4 = migraphx.dot %1, %3 : <2x3x2x5x24xf16, 360x120x0x24x1>, <2x3x2x24x21xf16, 3024x1008x504x1x24> -> <2x3x2x5x21xf16, 630x210x105x21x1>
  %5 = migraphx.convert %4 {target_type = 2 : i64} : <2x3x2x5x21xf16, 630x210x105x21x1> to <2x3x2x5x21xf32, 630x210x105x21x1>
  %6 = migraphx.reshape %5 {dims = [2, 3, 2, 5, 21]} : <2x3x2x5x21xf32, 630x210x105x21x1> -> <2x3x2x5x21xf32, 630x210x105x21x1>
  %7 = migraphx.reduce_max %6 {axes = [4]} : <2x3x2x5x21xf32, 630x210x105x21x1> -> <2x3x2x5x1xf32, 30x10x5x1x1>
  %8 = migraphx.reshape %7 {dims = [2, 3, 2, 5, 1]} : <2x3x2x5x1xf32, 30x10x5x1x1> -> <2x3x2x5x1xf32, 30x10x5x1x1>
  %9 = migraphx.multibroadcast %8 {out_dyn_dims = [], out_lens = [2, 3, 2, 5, 21]} : <2x3x2x5x1xf32, 30x10x5x1x1> -> <2x3x2x5x21xf32, 30x10x5x1x0>
  %10 = migraphx.sub %5, %9 : <2x3x2x5x21xf32, 630x210x105x21x1>, <2x3x2x5x21xf32, 30x10x5x1x0> -> <2x3x2x5x21xf32, 630x210x105x21x1>
  %11 = migraphx.exp %10 : <2x3x2x5x21xf32, 630x210x105x21x1> -> <2x3x2x5x21xf32, 630x210x105x21x1>
  %12 = migraphx.reshape %11 {dims = [2, 3, 2, 5, 21]} : <2x3x2x5x21xf32, 630x210x105x21x1> -> <2x3x2x5x21xf32, 630x210x105x21x1>
  %13 = migraphx.reduce_sum %12 {axes = [4]} : <2x3x2x5x21xf32, 630x210x105x21x1> -> <2x3x2x5x1xf32, 30x10x5x1x1>
  %14 = migraphx.reshape %13 {dims = [2, 3, 2, 5, 1]} : <2x3x2x5x1xf32, 30x10x5x1x1> -> <2x3x2x5x1xf32, 30x10x5x1x1>
  %15 = migraphx.multibroadcast %14 {out_dyn_dims = [], out_lens = [2, 3, 2, 5, 21]} : <2x3x2x5x1xf32, 30x10x5x1x1> -> <2x3x2x5x21xf32, 30x10x5x1x0>
  %16 = migraphx.div %11, %15 : <2x3x2x5x21xf32, 630x210x105x21x1>, <2x3x2x5x21xf32, 30x10x5x1x0> -> <2x3x2x5x21xf32, 630x210x105x21x1>
  %17 = migraphx.convert %16 {target_type = 1 : i64} : <2x3x2x5x21xf32, 630x210x105x21x1> to <2x3x2x5x21xf16, 630x210x105x21x1>
  %18 = migraphx.reshape %v {dims = [2, 3, 2, 21, 24]} : <2x3x42x24xf16, 3024x1008x24x1> -> <2x3x2x21x24xf16, 3024x1008x504x24x1>
  %19 = migraphx.dot %17, %18 : <2x3x2x5x21xf16, 630x210x105x21x1>, <2x3x2x21x24xf16, 3024x1008x504x24x1> -> <2x3x2x5x24xf16, 720x240x120x24x1>
  %20 = migraphx.log %14 : <2x3x2x5x1xf32, 30x10x5x1x1> -> <2x3x2x5x1xf32, 30x10x5x1x1>
  %21 = migraphx.add %8, %20 : <2x3x2x5x1xf32, 30x10x5x1x1>, <2x3x2x5x1xf32, 30x10x5x1x1> -> <2x3x2x5x1xf32, 30x10x5x1x1>
  return %19, %21 : !migraphx.shaped<2x3x2x5x24xf16, 720x240x120x24x1>, !migraphx.shaped<2x3x2x5x1xf32, 30x10x5x1x1>
}
