// Output fusion: a bias for each channel.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_output_conv_bias(
    %x: !migraphx.shaped<2x3x19xf32, 57x19x1>,
    %w: !migraphx.shaped<5x3x3xf32, 9x3x1>,
    %bias: !migraphx.shaped<5xf32, 1>)
    -> !migraphx.shaped<2x5x19xf32, 95x19x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.convolution %x, %w {dilation = [1], group = 1 : i64, padding = [1, 1], padding_mode = 0 : i64, stride = [1]} : <2x3x19xf32, 57x19x1>, <5x3x3xf32, 9x3x1> -> <2x5x19xf32, 95x19x1>
  %1 = migraphx.broadcast %bias {axis = 1 : i64, out_dyn_dims = [], out_lens = [2, 5, 19]} : <5xf32, 1> -> <2x5x19xf32, 0x1x0>
  %2 = migraphx.add %0, %1 : <2x5x19xf32, 95x19x1>, <2x5x19xf32, 0x1x0> -> <2x5x19xf32, 95x19x1>
  return %2 : !migraphx.shaped<2x5x19xf32, 95x19x1>
}
