// A transposed convolution, in groups.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_transposed_conv(
    %x: !migraphx.shaped<2x6x5x4xf32, 120x20x4x1>,
    %w: !migraphx.shaped<6x5x3x3xf32, 45x9x3x1>)
    -> !migraphx.shaped<2x10x9x8xf32, 720x72x8x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.backwards_data_convolution %x, %w {dilation = [1, 1], group = 2 : i64, padding = [1, 0, 1, 1], padding_mode = 0 : i64, stride = [2, 2]} : <2x6x5x4xf32, 120x20x4x1>, <6x5x3x3xf32, 45x9x3x1> -> <2x10x9x8xf32, 720x72x8x1>
  %1 = migraphx.relu %0 : <2x10x9x8xf32, 720x72x8x1> -> <2x10x9x8xf32, 720x72x8x1>
  return %1 : !migraphx.shaped<2x10x9x8xf32, 720x72x8x1>
}
