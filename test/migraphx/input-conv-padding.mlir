// Input fusion: a convolution's padding must be zero after the input function.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_input_conv_padding(
    %x: !migraphx.shaped<2x5x9x7xf16, 315x63x7x1>,
    %y: !migraphx.shaped<2x5x9x7xf16, 0x1x0x0>,
    %w: !migraphx.shaped<6x5x3x3xf16, 45x9x3x1>)
    -> !migraphx.shaped<2x6x9x7xf16, 378x63x7x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.add %x, %y : <2x5x9x7xf16, 315x63x7x1>, <2x5x9x7xf16, 0x1x0x0> -> <2x5x9x7xf16, 315x63x7x1>
  %1 = migraphx.sigmoid %0 : <2x5x9x7xf16, 315x63x7x1> -> <2x5x9x7xf16, 315x63x7x1>
  %2 = migraphx.convolution %1, %w {dilation = [1, 1], group = 1 : i64, padding = [1, 1, 1, 1], padding_mode = 0 : i64, stride = [1, 1]} : <2x5x9x7xf16, 315x63x7x1>, <6x5x3x3xf16, 45x9x3x1> -> <2x6x9x7xf16, 378x63x7x1>
  return %2 : !migraphx.shaped<2x6x9x7xf16, 378x63x7x1>
}
