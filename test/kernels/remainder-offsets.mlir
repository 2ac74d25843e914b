// LLVM expands a remainder in a lane's offset, and would move a constant from it to the immediate.
// That leaves the lane a negative offset, on which chips differ and the emulator stops.
// RUN: gabbro run %s --arch gfx1100 --atomics=on --device emu --verify
func.func @kernel(%arg0: memref<3x9x111xi8>, %arg1: memref<1x9x111xf16>, %arg2: memref<3x9x51xi32>) attributes {gabbro.kernel = {}} {
%v0 = graph.read %arg0 : memref<3x9x111xi8> -> tensor<3x9x111xi8>
%v1 = graph.repeat %v0 [1, 1, 2] : tensor<3x9x111xi8> -> tensor<3x9x222xi8>
%v2 = graph.iota 2 : tensor<3x9x222xi32>
%v3 = graph.map %v1, %v2 : tensor<3x9x222xi8>, tensor<3x9x222xi32> -> tensor<3x9x222xi8> { ^bb0(%x0: i8, %x1: i32):
%a = arith.extsi %x0 : i8 to i32
%one = arith.constant 1 : i32
%four = arith.constant 4 : i32
%top = arith.constant 28 : i32
%0 = arith.andi %x1, %one : i32
%1 = arith.muli %0, %four : i32
%2 = arith.subi %top, %1 : i32
%3 = arith.shli %a, %2 : i32
%r = arith.shrsi %3, %top : i32
%y = arith.trunci %r : i32 to i8
graph.yield %y : i8 }
%v4 = graph.map %v3 : tensor<3x9x222xi8> -> tensor<3x9x222xf32> { ^bb0(%x0: i8):
%a = arith.extsi %x0 : i8 to i32
%s = arith.constant 0.0009765625 : f32
%0 = arith.sitofp %a : i32 to f32
%y = arith.mulf %0, %s : f32
graph.yield %y : f32 }
%v5 = graph.read %arg1 : memref<1x9x111xf16> -> tensor<1x9x111xf16>
%v6 = graph.repeat %v5 [3, 1, 2] : tensor<1x9x111xf16> -> tensor<3x9x222xf16>
%v7 = graph.map %v4, %v6 : tensor<3x9x222xf32>, tensor<3x9x222xf16> -> tensor<3x9x222xf16> { ^bb0(%x0: f32, %x1: f16):
%b = arith.extf %x1 : f16 to f32
%r = arith.mulf %x0, %b : f32
%y = arith.truncf %r : f32 to f16
graph.yield %y : f16 }
%v8 = graph.map %v7 : tensor<3x9x222xf16> -> tensor<3x9x222xi8> { ^bb0(%x0: f16):
%a = arith.extf %x0 : f16 to f32
%s = arith.constant 0.0625 : f32
%l = arith.constant -128.0 : f32
%h = arith.constant 127.0 : f32
%0 = arith.divf %a, %s : f32
%1 = math.roundeven %0 : f32
%2 = arith.maxnumf %1, %l : f32
%3 = arith.minnumf %2, %h : f32
%r = arith.fptosi %3 : f32 to i32
%y = arith.trunci %r : i32 to i8
graph.yield %y : i8 }
%v9 = graph.constant dense<"0x966cc95e2cef142ad2212b342ae3e1963077cfde0522ed4ffd3a42c59ba2d39826be22a1d007ff356f5c34c42d3c46ba7e262ade8ba7c736e65eebb9e2d3e0ff68d0507b595e4f224156ac80ffda83bcd974f4d168fe7b692df72966340e9a46841210b9f3bba0a1df3fcf17da5207"> : tensor<1x111x1xi8>
%v10 = graph.repeat %v9 [51, 1, 6] : tensor<1x111x1xi8> -> tensor<51x111x6xi8>
%v11 = graph.reshape %v10 : tensor<51x111x6xi8> -> tensor<3x222x51xi8>
%v12 = graph.gemm %v8, %v11 : tensor<3x9x222xi8>, tensor<3x222x51xi8> -> tensor<3x9x51xi32>
graph.write %v12, %arg2 : tensor<3x9x51xi32>, memref<3x9x51xi32>
return }