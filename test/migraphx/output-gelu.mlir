// Output fusion: GELU.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_output_gelu(
    %a: !migraphx.shaped<37x20xf32, 20x1>,
    %b: !migraphx.shaped<20x19xf32, 19x1>)
    -> !migraphx.shaped<37x19xf32, 19x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.dot %a, %b : <37x20xf32, 20x1>, <20x19xf32, 19x1> -> <37x19xf32, 19x1>
  %1 = migraphx.literal(dense<0.70710678> : tensor<1xf32>) : <1xf32, 1>
  %2 = migraphx.multibroadcast %1 {out_dyn_dims = [], out_lens = [37, 19]} : <1xf32, 1> -> <37x19xf32, 0x0>
  %3 = migraphx.mul %0, %2 : <37x19xf32, 19x1>, <37x19xf32, 0x0> -> <37x19xf32, 19x1>
  %4 = migraphx.erf %3 : <37x19xf32, 19x1> -> <37x19xf32, 19x1>
  %5 = migraphx.literal(dense<0.5> : tensor<1xf32>) : <1xf32, 1>
  %6 = migraphx.multibroadcast %5 {out_dyn_dims = [], out_lens = [37, 19]} : <1xf32, 1> -> <37x19xf32, 0x0>
  %7 = migraphx.mul %0, %6 : <37x19xf32, 19x1>, <37x19xf32, 0x0> -> <37x19xf32, 19x1>
  %8 = migraphx.literal(dense<1.0> : tensor<1xf32>) : <1xf32, 1>
  %9 = migraphx.multibroadcast %8 {out_dyn_dims = [], out_lens = [37, 19]} : <1xf32, 1> -> <37x19xf32, 0x0>
  %10 = migraphx.add %4, %9 : <37x19xf32, 19x1>, <37x19xf32, 0x0> -> <37x19xf32, 19x1>
  %11 = migraphx.mul %7, %10 : <37x19xf32, 19x1>, <37x19xf32, 19x1> -> <37x19xf32, 19x1>
  return %11 : !migraphx.shaped<37x19xf32, 19x1>
}
