func.func @mlir_dot(%a: !migraphx.shaped<1x20x1500xf32, 30000x1500x1>,
                    %b: !migraphx.shaped<1x1500x19xf32, 28500x19x1>)
    -> !migraphx.shaped<1x20x19xf32, 380x19x1>
    attributes {rock.arch = "gfx942", rock.kernel = "mixr", rock.enable_splitk_for_tuning} {
  %0 = migraphx.dot %a, %b : <1x20x1500xf32, 30000x1500x1>, <1x1500x19xf32, 28500x19x1> -> <1x20x19xf32, 380x19x1>
  return %0 : !migraphx.shaped<1x20x19xf32, 380x19x1>
}
