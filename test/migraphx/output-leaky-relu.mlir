// Output fusion: views, a pointwise graph with literals, and another view.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_output_leaky_relu(
    %a: !migraphx.shaped<37x20xf16, 20x1>,
    %b: !migraphx.shaped<20x24xf16, 24x1>,
    %c: !migraphx.shaped<4x37x6xf16, 222x6x1>)
    -> !migraphx.shaped<4x222xf16, 222x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.dot %a, %b : <37x20xf16, 20x1>, <20x24xf16, 24x1> -> <37x24xf16, 24x1>
  %1 = migraphx.reshape %0 {dims = [37, 4, 6]} : <37x24xf16, 24x1> -> <37x4x6xf16, 24x6x1>
  %2 = migraphx.transpose %1 {permutation = [1, 0, 2]} : <37x4x6xf16, 24x6x1> -> <4x37x6xf16, 6x24x1>
  %3 = migraphx.add %2, %c : <4x37x6xf16, 6x24x1>, <4x37x6xf16, 222x6x1> -> <4x37x6xf16, 222x6x1>
  %4 = migraphx.literal(dense<0.0> : tensor<1xf16>) : <1xf16, 1>
  %5 = migraphx.multibroadcast %4 {out_dyn_dims = [], out_lens = [4, 37, 6]} : <1xf16, 1> -> <4x37x6xf16, 0x0x0>
  %6 = migraphx.greater %3, %5 : <4x37x6xf16, 222x6x1>, <4x37x6xf16, 0x0x0> -> <4x37x6xf16, 222x6x1>
  %7 = migraphx.convert %6 {target_type = 0 : i64} : <4x37x6xf16, 222x6x1> to <4x37x6xsi8, 222x6x1>
  %8 = migraphx.literal(dense<0.1> : tensor<1xf16>) : <1xf16, 1>
  %9 = migraphx.multibroadcast %8 {out_dyn_dims = [], out_lens = [4, 37, 6]} : <1xf16, 1> -> <4x37x6xf16, 0x0x0>
  %10 = migraphx.mul %3, %9 : <4x37x6xf16, 222x6x1>, <4x37x6xf16, 0x0x0> -> <4x37x6xf16, 222x6x1>
  %11 = migraphx.where %7, %3, %10 : <4x37x6xsi8, 222x6x1>, <4x37x6xf16, 222x6x1>, <4x37x6xf16, 222x6x1> -> <4x37x6xf16, 222x6x1>
  %12 = migraphx.reshape %11 {dims = [4, 222]} : <4x37x6xf16, 222x6x1> -> <4x222xf16, 222x1>
  return %12 : !migraphx.shaped<4x222xf16, 222x1>
}
