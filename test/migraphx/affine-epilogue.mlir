// An epilogue that is affine in a long product, whose K may be split.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_affine_epilogue(
    %a: !migraphx.shaped<5x1000xf32, 1000x1>,
    %b: !migraphx.shaped<1000x19xf32, 19x1>,
    %s: !migraphx.shaped<5x19xf32, 0x1>,
    %bias: !migraphx.shaped<5x19xf32, 0x1>)
    -> !migraphx.shaped<5x19xf32, 19x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.dot %a, %b : <5x1000xf32, 1000x1>, <1000x19xf32, 19x1> -> <5x19xf32, 19x1>
  %1 = migraphx.mul %0, %s : <5x19xf32, 19x1>, <5x19xf32, 0x1> -> <5x19xf32, 19x1>
  %2 = migraphx.add %1, %bias : <5x19xf32, 19x1>, <5x19xf32, 0x1> -> <5x19xf32, 19x1>
  return %2 : !migraphx.shaped<5x19xf32, 19x1>
}
