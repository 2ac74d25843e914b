// Int4 weights in a quantised product.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_int4_quantized(
    %a: !migraphx.shaped<5x24xsi8, 24x1>,
    %w: !migraphx.shaped<24x11xsi8, 11x1>)
    -> !migraphx.shaped<5x22xsi32, 22x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.unpack %w {axis = 1 : i64} : <24x11xsi8, 11x1> -> <24x22xsi8, 22x1>
  %1 = migraphx.quant_dot %a, %0 : <5x24xsi8, 24x1>, <24x22xsi8, 22x1> -> <5x22xsi32, 22x1>
  return %1 : !migraphx.shaped<5x22xsi32, 22x1>
}
