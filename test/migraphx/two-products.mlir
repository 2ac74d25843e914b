// Two products with pointwise operations between them.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_two_products(
    %a: !migraphx.shaped<2x37x20xf16, 740x20x1>,
    %b: !migraphx.shaped<2x20x45xf16, 900x45x1>,
    %bias: !migraphx.shaped<2x37x45xf16, 1665x45x1>,
    %c: !migraphx.shaped<2x45x19xf16, 855x19x1>)
    -> !migraphx.shaped<2x37x19xf16, 703x19x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.dot %a, %b : <2x37x20xf16, 740x20x1>, <2x20x45xf16, 900x45x1> -> <2x37x45xf16, 1665x45x1>
  %1 = migraphx.add %0, %bias : <2x37x45xf16, 1665x45x1>, <2x37x45xf16, 1665x45x1> -> <2x37x45xf16, 1665x45x1>
  %2 = migraphx.relu %1 : <2x37x45xf16, 1665x45x1> -> <2x37x45xf16, 1665x45x1>
  %3 = migraphx.dot %2, %c : <2x37x45xf16, 1665x45x1>, <2x45x19xf16, 855x19x1> -> <2x37x19xf16, 703x19x1>
  return %3 : !migraphx.shaped<2x37x19xf16, 703x19x1>
}
