// An int8 product, dequantised and quantised again.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_quantized_dot(
    %a: !migraphx.shaped<37x20xsi8, 20x1>,
    %b: !migraphx.shaped<20x24xsi8, 24x1>,
    %s: !migraphx.shaped<37x24xf32, 0x1>,
    %z: !migraphx.shaped<37x24xsi8, 0x0>)
    -> !migraphx.shaped<37x24xsi8, 24x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.quant_dot %a, %b : <37x20xsi8, 20x1>, <20x24xsi8, 24x1> -> <37x24xsi32, 24x1>
  %1 = migraphx.dequantizelinear %0, %s : <37x24xsi32, 24x1>, <37x24xf32, 0x1> -> <37x24xf32, 24x1>
  %2 = migraphx.literal(dense<64.0> : tensor<1xf32>) : <1xf32, 1>
  %3 = migraphx.multibroadcast %2 {out_dyn_dims = [], out_lens = [37, 24]} : <1xf32, 1> -> <37x24xf32, 0x0>
  %4 = migraphx.quantizelinear %1, %3, %z : <37x24xf32, 24x1>, <37x24xf32, 0x0>, !migraphx.shaped<37x24xsi8, 0x0> -> <37x24xsi8, 24x1>
  return %4 : !migraphx.shaped<37x24xsi8, 24x1>
}
