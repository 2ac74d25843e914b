// The older form, with one operation for the softmax.
// RUN: bash %S/Inputs/one-kernel.sh %s %t

func.func @mlir_attention_softmax_op(
    %q: !migraphx.shaped<2x37x24xf16, 888x24x1>,
    %k: !migraphx.shaped<2x45x24xf16, 1080x24x1>,
    %v: !migraphx.shaped<2x45x24xf16, 1080x24x1>)
    -> !migraphx.shaped<2x37x24xf16, 888x24x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr"} {
  %0 = migraphx.transpose %k {permutation = [0, 2, 1]} : <2x45x24xf16, 1080x24x1> -> <2x24x45xf16, 1080x1x24>
  %1 = migraphx.dot %q, %0 : <2x37x24xf16, 888x24x1>, <2x24x45xf16, 1080x1x24> -> <2x37x45xf16, 1665x45x1>
  %2 = migraphx.softmax %1 {axis = 2 : i64} : <2x37x45xf16, 1665x45x1> -> <2x37x45xf16, 1665x45x1>
  %3 = migraphx.dot %2, %v : <2x37x45xf16, 1665x45x1>, <2x45x24xf16, 1080x24x1> -> <2x37x24xf16, 888x24x1>
  return %3 : !migraphx.shaped<2x37x24xf16, 888x24x1>
}
