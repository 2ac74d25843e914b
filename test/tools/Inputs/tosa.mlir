func.func @f(%a: tensor<1x19x33xf32>, %b: tensor<1x33x21xf32>, %c: tensor<1x19x21xf32>) -> tensor<1x19x21xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = tosa.matmul %a, %b, %zero, %zero
      : (tensor<1x19x33xf32>, tensor<1x33x21xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x19x21xf32>
  %1 = tosa.add %0, %c : (tensor<1x19x21xf32>, tensor<1x19x21xf32>) -> tensor<1x19x21xf32>
  return %1 : tensor<1x19x21xf32>
}
