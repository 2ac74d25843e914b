// Input fusion: the tile's padding must be zero after the exponential.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_input_slice_exp(
    %x: !migraphx.shaped<37x50xf32, 50x1>,
    %w: !migraphx.shaped<21x19xf32, 19x1>)
    -> !migraphx.shaped<37x19xf32, 19x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.slice %x {axes = [1], ends = [29], starts = [8]} : <37x50xf32, 50x1> -> <37x21xf32, 50x1>
  %1 = migraphx.exp %0 : <37x21xf32, 50x1> -> <37x21xf32, 21x1>
  %2 = migraphx.dot %1, %w : <37x21xf32, 21x1>, <21x19xf32, 19x1> -> <37x19xf32, 19x1>
  return %2 : !migraphx.shaped<37x19xf32, 19x1>
}
