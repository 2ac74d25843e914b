// The raw product is returned too, last.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_two_outputs(
    %a: !migraphx.shaped<2x37x20xf32, 740x20x1>,
    %b: !migraphx.shaped<2x20x45xf32, 900x45x1>)
    -> (!migraphx.shaped<2x37x45xf16, 1665x45x1>, !migraphx.shaped<2x37x45xf32, 1665x45x1>)
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.dot %a, %b : <2x37x20xf32, 740x20x1>, <2x20x45xf32, 900x45x1> -> <2x37x45xf32, 1665x45x1>
  %1 = migraphx.convert %0 {target_type = 1 : i64} : <2x37x45xf32, 1665x45x1> to <2x37x45xf16, 1665x45x1>
  return %1, %0 : !migraphx.shaped<2x37x45xf16, 1665x45x1>, !migraphx.shaped<2x37x45xf32, 1665x45x1>
}
