// Strides that leave gaps, and that do not divide each other. The gaps are not written.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_output_gaps(
    %a: !migraphx.shaped<37x20xf16, 43x2>,
    %b: !migraphx.shaped<20x19xf16, 23x1>)
    -> !migraphx.shaped<37x19xf16, 30x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.dot %a, %b : <37x20xf16, 43x2>, <20x19xf16, 23x1> -> <37x19xf16, 30x1>
  return %0 : !migraphx.shaped<37x19xf16, 30x1>
}
