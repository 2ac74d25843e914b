// Int4 weights, unpacked and dequantised.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_int4(
    %w: !migraphx.shaped<24x11xsi8, 11x1>,
    %s: !migraphx.shaped<24x22xf16, 0x1>,
    %a: !migraphx.shaped<5x24xf16, 24x1>)
    -> !migraphx.shaped<5x22xf16, 22x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.unpack %w {axis = 1 : i64} : <24x11xsi8, 11x1> -> <24x22xsi8, 22x1>
  %1 = migraphx.dequantizelinear %0, %s : <24x22xsi8, 22x1>, <24x22xf16, 0x1> -> <24x22xf16, 22x1>
  %2 = migraphx.dot %a, %1 : <5x24xf16, 24x1>, <24x22xf16, 22x1> -> <5x22xf16, 22x1>
  return %2 : !migraphx.shaped<5x22xf16, 22x1>
}
