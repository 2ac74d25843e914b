// A convolution, and a product over its channels.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_conv_then_product(
    %x: !migraphx.shaped<2x8x9x7xf16, 504x63x7x1>,
    %w: !migraphx.shaped<12x8x3x3xf16, 72x9x3x1>,
    %c: !migraphx.shaped<12x19xf16, 19x1>)
    -> !migraphx.shaped<126x19xf16, 19x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.convolution %x, %w {dilation = [1, 1], group = 1 : i64, padding = [1, 1, 1, 1], padding_mode = 0 : i64, stride = [1, 1]} : <2x8x9x7xf16, 504x63x7x1>, <12x8x3x3xf16, 72x9x3x1> -> <2x12x9x7xf16, 756x63x7x1>
  %1 = migraphx.relu %0 : <2x12x9x7xf16, 756x63x7x1> -> <2x12x9x7xf16, 756x63x7x1>
  %2 = migraphx.transpose %1 {permutation = [0, 2, 3, 1]} : <2x12x9x7xf16, 756x63x7x1> -> <2x9x7x12xf16, 756x7x1x63>
  %3 = migraphx.reshape %2 {dims = [126, 12]} : <2x9x7x12xf16, 756x7x1x63> -> <126x12xf16, 12x1>
  %4 = migraphx.dot %3, %c : <126x12xf16, 12x1>, <12x19xf16, 19x1> -> <126x19xf16, 19x1>
  return %4 : !migraphx.shaped<126x19xf16, 19x1>
}
