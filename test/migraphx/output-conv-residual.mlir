// Output fusion: channels last, in groups, with the bias as the first argument.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_output_conv_residual(
    %bias: !migraphx.shaped<2x12x5x4xf16, 0x1x0x0>,
    %x: !migraphx.shaped<2x8x9x7xf16, 504x1x56x8>,
    %w: !migraphx.shaped<12x4x3x3xf16, 36x1x12x4>,
    %skip: !migraphx.shaped<2x12x5x4xf16, 240x1x48x12>)
    -> !migraphx.shaped<2x12x5x4xf16, 240x1x48x12>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.convolution %x, %w {dilation = [1, 1], group = 2 : i64, padding = [1, 1, 1, 1], padding_mode = 0 : i64, stride = [2, 2]} : <2x8x9x7xf16, 504x1x56x8>, <12x4x3x3xf16, 36x1x12x4> -> <2x12x5x4xf16, 240x20x4x1>
  %1 = migraphx.add %0, %bias : <2x12x5x4xf16, 240x20x4x1>, <2x12x5x4xf16, 0x1x0x0> -> <2x12x5x4xf16, 240x20x4x1>
  %2 = migraphx.add %1, %skip : <2x12x5x4xf16, 240x20x4x1>, <2x12x5x4xf16, 240x1x48x12> -> <2x12x5x4xf16, 240x20x4x1>
  %3 = migraphx.relu %2 : <2x12x5x4xf16, 240x20x4x1> -> <2x12x5x4xf16, 240x1x48x12>
  return %3 : !migraphx.shaped<2x12x5x4xf16, 240x1x48x12>
}
