// Input fusion: a chain of views on each operand.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_input_views(
    %x: !migraphx.shaped<5x7x6x3xf16, 126x18x3x1>,
    %w: !migraphx.shaped<21x19xf16, 19x1>)
    -> !migraphx.shaped<2x15x19xf16, 285x19x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.transpose %x {permutation = [2, 0, 3, 1]} : <5x7x6x3xf16, 126x18x3x1> -> <6x5x3x7xf16, 3x126x1x18>
  %1 = migraphx.reshape %0 {dims = [2, 15, 21]} : <6x5x3x7xf16, 3x126x1x18> -> <2x15x21xf16, 315x21x1>
  %2 = migraphx.multibroadcast %w {out_dyn_dims = [], out_lens = [2, 21, 19]} : <21x19xf16, 19x1> -> <2x21x19xf16, 0x19x1>
  %3 = migraphx.dot %1, %2 : <2x15x21xf16, 315x21x1>, <2x21x19xf16, 0x19x1> -> <2x15x19xf16, 285x19x1>
  return %3 : !migraphx.shaped<2x15x19xf16, 285x19x1>
}
