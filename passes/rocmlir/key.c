// The tuning key. Fusion and strides decide which strings compile, so it has a digest of the graph.
#include "lib/frontend/kernel_options.h"
#include "lib/ir/builder.h"
#include "lib/ir/query.h"
#include "lib/target/target.h"
#include "passes/rocmlir/contract.h"

#include <inttypes.h>
#include <mlir-c/Dialect/Rock.h>
#include <stdio.h>
#include <string.h>

typedef unsigned __int128 Digest;

// FNV-1a.
static void add_to_digest(MlirStringRef text, void *user) {
  Digest *digest = user;
  for (size_t i = 0; i < text.length; i++)
    *digest = (*digest ^ (unsigned char)text.data[i]) * (((Digest)1 << 88) + 0x13b);
}

static Digest digest_of(MlirOperation kernel) {
  MlirOperation copy = mlirOperationClone(kernel);
  ir_set_attr(copy, "sym_name", ir_string_attr(mlirOperationGetContext(kernel), "kernel"));
  mlirOperationRemoveAttributeByName(copy, ir_ref("gabbro.kernel"));
  Digest digest = (Digest)UINT64_C(0x6c62272e07bb0142) << 64 | UINT64_C(0x62b821756295c58d);
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  mlirOpPrintingFlagsAssumeVerified(flags);
  mlirOpPrintingFlagsUseLocalScope(flags);
  mlirOperationPrintWithFlags(copy, flags, add_to_digest, &digest);
  mlirOpPrintingFlagsDestroy(flags);
  mlirOperationDestroy(copy);
  return digest;
}

// For whoever reads a cache: "gemm f16 1x6x4 1x4x9 ", as far as it fits.
static void describe_products(MlirOperation kernel, char *text, size_t size) {
  FILE *stream = fmemopen(text, size - 1, "w");
  if (!stream)
    return;
  FOR_EACH_OP(op, ir_body(kernel)) {
    if (!ir_is(op, "graph.gemm") && !ir_is(op, "graph.conv") && !ir_is(op, "graph.attention"))
      continue;
    fprintf(stream, "%s %s ", ir_name(op) + strlen("graph."),
            gabbro_type_name(ir_element(ir_operand(op, 1))));
    for (int i = 0; i < 2; i++)
      for (int d = 0, rank = ir_rank(ir_operand(op, i)); d < rank; d++)
        fprintf(stream, "%" PRId64 "%c", ir_extent(ir_operand(op, i), d), d + 1 < rank ? 'x' : ' ');
  }
  fclose(stream);
}

size_t mlirRockTuningGetKey(MlirModule module, char *buf, size_t bufLen) {
  MlirOperation kernel = contract_kernel(module);
  GabbroOptions options;
  Target target;
  GabbroError error;
  if (!kernel.ptr || !ir_body(kernel).ptr || !kernel_read_options(kernel, &options, &error) ||
      !target_from_options(&options, &target, &error))
    return (size_t)-1;
  char products[ROCMLIR_TUNING_KEY_BUFSZ / 2] = "";
  describe_products(kernel, products, sizeof products);
  Digest digest = digest_of(kernel);
  return (size_t)snprintf(buf, buf ? bufLen : 0, "%s\t%d\t%d\t%s-graph %016" PRIx64 "%016" PRIx64,
                          options.arch, target.compute_units, target.chiplets, products,
                          (uint64_t)(digest >> 64), (uint64_t)digest);
}
