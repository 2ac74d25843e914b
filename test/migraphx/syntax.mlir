// The dialect prints as MIGraphX's tests expect: every line below comes back as it is.
// RUN: gabbro opt %s -o %t
// RUN: grep -v -e '^//' -e '^$' %s | diff - <(grep -v '^$' %t)
// RUN: gabbro opt %s --mlir-print-op-generic | gabbro opt | diff - %t
// A type is parsed with its prefix or without.
// RUN: sed '/= migraphx/s/!migraphx.shaped</</g' %s | gabbro opt | diff - %t
// RUN: sed '/= migraphx/s/ </ !migraphx.shaped</g' %s | gabbro opt | diff - %t

module {
  func.func @types(%arg0: !migraphx.shaped<f32>, %arg1: !migraphx.shaped<1xbf16, 0>, %arg2: !migraphx.shaped<4x6x2xui8, 0x0x1>, %arg3: !migraphx.shaped<4x6xf8E4M3FNUZ, 10x1>) {
    return
  }
  func.func @pointwise(%arg0: !migraphx.shaped<6x8xf32, 0x1>, %arg1: !migraphx.shaped<6x8xsi8, 0x0>) {
    %0 = migraphx.literal(dense<5.000000e-01> : tensor<1xf32>) : <1xf32, 1>
    %1 = migraphx.multibroadcast %0 {out_dyn_dims = [], out_lens = [6, 8]} : <1xf32, 1> -> <6x8xf32, 0x0>
    %2 = migraphx.add %arg0, %1 {an_unknown_field = "kept"} : <6x8xf32, 0x1>, <6x8xf32, 0x0> -> <6x8xf32, 8x1>
    %3 = migraphx.where %arg1, %1, %2 : <6x8xsi8, 0x0>, <6x8xf32, 0x0>, <6x8xf32, 8x1> -> <6x8xf32, 8x1>
    %4 = migraphx.convert %3 {target_type = 1 : i64} : <6x8xf32, 8x1> to <6x8xf16, 8x1>
    %5 = migraphx.quantizelinear %3, %1, %arg1 : <6x8xf32, 8x1>, <6x8xf32, 0x0>, !migraphx.shaped<6x8xsi8, 0x0> -> <6x8xsi8, 8x1>
    %6 = migraphx.dequantizelinear %5, %1 : <6x8xsi8, 8x1>, <6x8xf32, 0x0> -> <6x8xf32, 8x1>
    return
  }
  func.func @products(%arg0: !migraphx.shaped<2x32xf4E2M1FN, 32x1>, %arg1: !migraphx.shaped<2x32xf32, 1x0>, %arg2: !migraphx.shaped<32x6xf4E2M1FN, 1x32>, %arg3: !migraphx.shaped<32x6xf32, 0x1>, %arg4: !migraphx.shaped<3x3x3xf32, 9x3x1>) {
    %0 = migraphx.quant_dot %arg0 scaled by %arg1, %arg2 scaled by %arg3 : <2x32xf4E2M1FN, 32x1> scaled by !migraphx.shaped<2x32xf32, 1x0>, <32x6xf4E2M1FN, 1x32> scaled by !migraphx.shaped<32x6xf32, 0x1> -> <2x6xf32, 6x1>
    %1 = migraphx.quant_dot %arg0, %arg2 : <2x32xf4E2M1FN, 32x1>, <32x6xf4E2M1FN, 1x32> -> <2x6xf32, 6x1>
    %2 = migraphx.convolution %arg4, %arg4 {dilation = [1], group = 1 : i64, padding = [1, 1], padding_mode = 0 : i64, stride = [1]} : <3x3x3xf32, 9x3x1>, <3x3x3xf32, 9x3x1> -> <3x3x3xf32, 9x3x1>
    return
  }
}
