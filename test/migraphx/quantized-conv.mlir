// An int8 convolution, quantised to unsigned bytes.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_quantized_conv(
    %x: !migraphx.shaped<2x8x9x7xsi8, 504x63x7x1>,
    %w: !migraphx.shaped<6x8x3x3xsi8, 72x9x3x1>,
    %s: !migraphx.shaped<2x6x9x7xf32, 0x1x0x0>)
    -> !migraphx.shaped<2x6x9x7xui8, 378x63x7x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.quant_convolution %x, %w {dilation = [1, 1], group = 1 : i64, padding = [1, 1, 1, 1], padding_mode = 0 : i64, stride = [1, 1]} : <2x8x9x7xsi8, 504x63x7x1>, <6x8x3x3xsi8, 72x9x3x1> -> <2x6x9x7xsi32, 378x63x7x1>
  %1 = migraphx.dequantizelinear %0, %s : <2x6x9x7xsi32, 378x63x7x1>, <2x6x9x7xf32, 0x1x0x0> -> <2x6x9x7xf32, 378x63x7x1>
  %2 = migraphx.relu %1 : <2x6x9x7xf32, 378x63x7x1> -> <2x6x9x7xf32, 378x63x7x1>
  %3 = migraphx.literal(dense<128.0> : tensor<1xf32>) : <1xf32, 1>
  %4 = migraphx.multibroadcast %3 {out_dyn_dims = [], out_lens = [2, 6, 9, 7]} : <1xf32, 1> -> <2x6x9x7xf32, 0x0x0x0>
  %5 = migraphx.literal(dense<3> : tensor<1xui8>) : <1xui8, 1>
  %6 = migraphx.multibroadcast %5 {out_dyn_dims = [], out_lens = [2, 6, 9, 7]} : <1xui8, 1> -> <2x6x9x7xui8, 0x0x0x0>
  %7 = migraphx.quantizelinear %2, %4, %6 : <2x6x9x7xf32, 378x63x7x1>, <2x6x9x7xf32, 0x0x0x0>, !migraphx.shaped<2x6x9x7xui8, 0x0x0x0> -> <2x6x9x7xui8, 378x63x7x1>
  return %7 : !migraphx.shaped<2x6x9x7xui8, 378x63x7x1>
}
