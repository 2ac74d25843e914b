// RUN: gabbro opt %s --gabbro-lower-to-lanes --canonicalize --cse | FileCheck %s --implicit-check-not=tile.

!tile = tensor<16x32xf16, #tile.layout<{registers = [[0, 1], [0, 2], [0, 4]], waves = [], repeats = [1, 1],
                                        lanes = [[0, 8], [0, 16], [1, 0], [2, 0], [4, 0], [8, 0]]}>>
#rows = affine_map<(i, j) -> (i * 64 + j)>
#far_rows = affine_map<(i, j) -> (i * 1073741824 + j)>
#everywhere = affine_set<(i, j) : (i >= 0)>
#ten_rows = affine_set<(i, j) : (9 - i >= 0)>
#thirty_columns = affine_set<(i, j) : (29 - j >= 0)>

// CHECK-LABEL: gpu.module @copy_module
// CHECK: llvm.func @copy(%{{.*}}: !llvm.ptr<1>, %{{.*}}: !llvm.ptr<1>) {{.*}}rocdl.flat_work_group_size = "64,64"
func.func @copy(%from: memref<?xf16>, %to: memref<?xf16>) attributes {
    gabbro.after = {pass = "gabbro-synchronize"},
    gabbro.kernel = {arch = "gfx942", config = "gabbro1:tile=16x16x32,waves=1x1,atom=mfma16,parts=1x1,slices=1,schedule=simple,buffers=1,copy=registers,group=1"}} {
  tile.launch grid [1] waves 1 {
  ^bb0(%workgroup: i32):
    %zero = arith.constant 0 : i32
    // An edge between rows is a mask, and leaves the vector whole.
    // CHECK: [[MASKED:%.*]] = arith.select %{{.*}}, %{{.*}}, %c-2147483648_i32
    // CHECK: [[HIDDEN:%.*]] = llvm.inline_asm "", "=v,0" [[MASKED]]
// CHECK: rocdl.raw.ptr.buffer.load %{{.*}}, [[HIDDEN]], {{.*}} : vector<4xi32>
    %0 = tile.load %from[%zero, %zero] at #rows where #ten_rows : memref<?xf16> -> !tile

    // An edge at 30 columns leaves pairs whole.
    // CHECK-COUNT-4: rocdl.raw.ptr.buffer.store {{.*}} : i32
    tile.store %0, %to[%zero, %zero] at #rows where #thirty_columns : !tile, memref<?xf16>

    // Rows 2 GiB apart are beyond a buffer descriptor.
    // CHECK-NOT: scf.if
    // CHECK: llvm.store {{.*}} : vector<4xi32>, !llvm.ptr<1>
    tile.store %0, %to[%zero, %zero] at #far_rows where #everywhere : !tile, memref<?xf16>
  }
  return
}
// CHECK: func.func private @copy
// CHECK-SAME: gabbro.launches = [{block = 64 : i64, grid = array<i64: 1>, kernel = "copy"}]
