// A sum along an axis that is neither M nor N.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_reduce_sum(
    %a: !migraphx.shaped<38x20xf32, 20x1>,
    %b: !migraphx.shaped<20x24xf32, 24x1>)
    -> !migraphx.shaped<19x1xf32, 1x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.dot %a, %b : <38x20xf32, 20x1>, <20x24xf32, 24x1> -> <38x24xf32, 24x1>
  %1 = migraphx.reshape %0 {dims = [19, 48]} : <38x24xf32, 24x1> -> <19x48xf32, 48x1>
  %2 = migraphx.reduce_sum %1 {axes = [1]} : <19x48xf32, 48x1> -> <19x1xf32, 1x1>
  return %2 : !migraphx.shaped<19x1xf32, 1x1>
}
