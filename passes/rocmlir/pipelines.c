// The two pipelines: Gabbro's own stages, between passes that keep a module to the contract.
#include "base/error.h"
#include "lib/frontend/kernel_options.h"
#include "lib/glue/glue.h"
#include "lib/ir/builder.h"
#include "lib/ir/context.h"
#include "lib/ir/query.h"
#include "passes/pipeline.h"
#include "passes/rocmlir/contract.h"

#include <mlir-c/Dialect/MIGraphX.h>

// A pass's settings are a dictionary, so that the context owns them.
typedef struct {
  _Alignas(8) const char *name; // A row's address is its pass's TypeID.
  bool (*run)(MlirOperation module, MlirAttribute settings);
} Guard;

// Nothing has verified a module that was built in memory.
static bool verify(MlirOperation module, MlirAttribute settings) {
  (void)settings;
  return ir_is(module, "builtin.module") ? mlirOperationVerify(module)
                                         : ir_fail(module, "the pipeline runs on a module");
}

static bool refuse(MlirOperation module, MlirAttribute settings) {
  return ir_fail(module, "%s", ir_as_string(ir_field(settings, "reason"), ""));
}

static bool adopt(MlirOperation module, MlirAttribute settings) {
  MlirOperation kernel = contract_kernel(mlirModuleFromOperation(module));
  if (!kernel.ptr)
    return ir_fail(module, "the module must hold exactly one kernel function");
  kernel_set_options(kernel, &(GabbroOptions){sizeof(GabbroOptions),
                                              ir_as_string(ir_field(settings, "arch"), NULL),
                                              ir_as_string(ir_field(settings, "config"), NULL)});
  contract_apply(kernel);
  return true;
}

static bool check(MlirOperation module, MlirAttribute settings) {
  (void)settings;
  MlirOperation kernel = contract_kernel(mlirModuleFromOperation(module));
  MlirStringRef code;
  GabbroPlan *plan = NULL;
  GabbroError error;
  bool ok = pipeline_read_binary(kernel, &code, &plan, &error) && contract_check_plan(plan, &error);
  gabbro_plan_destroy(plan);
  return ok || ir_fail(kernel, "%s", error.message);
}

enum { VERIFY, REFUSE, ADOPT, CHECK };
static const Guard guards[] = {
    [VERIFY] = {"rocmlir-verify", verify},
    [REFUSE] = {"rocmlir-refuse", refuse},
    [ADOPT] = {"rocmlir-adopt", adopt},
    [CHECK] = {"rocmlir-check", check},
};

static void run_guard(MlirOperation module, MlirExternalPass pass, void *user) {
  MlirAttribute settings = {user};
  if (!guards[ir_as_int(ir_field(settings, "guard"), 0)].run(module, settings))
    mlirExternalPassSignalFailure(pass);
}

static void add_guard(MlirPassManager manager, int guard, Attrs attrs) {
  MlirContext context = glue_pass_manager_context(manager);
  MlirAttribute settings =
      ir_dictionary_with(ir_dictionary_attr(context, attrs), "guard", ir_i64_attr(context, guard));
  MlirStringRef name = ir_ref(guards[guard].name);
  mlirPassManagerAddOwnedPass(manager, mlirCreateExternalPass(mlirTypeIDCreate(&guards[guard]),
                                                              name, name, name, ir_ref(""), 0, NULL,
                                                              pipeline_callbacks(run_guard),
                                                              (void *)settings.ptr));
}

static void add_high_level(MlirPassManager manager, Attrs settings) {
  mlirPassManagerEnableVerifier(manager, false); // The imports verify what they make.
  add_guard(manager, VERIFY, NO_ATTRS);
  pipeline_add(manager, STAGE_IMPORT, STAGE_CONFIGURE - 1, 0);
  add_guard(manager, ADOPT, settings);
}

void mlirMIGraphXAddHighLevelPipeline(MlirPassManager pm) { add_high_level(pm, NO_ATTRS); }

static bool check_options(const MlirMIGraphXBackendOptions *options, GabbroError *error) {
  if (!options)
    return fail(error, "the backend options are a null pointer");
  if (options->optLevel < 0 || options->optLevel > 3)
    return fail(error, "optLevel is %d, but must be from 0 to 3", options->optLevel);
  return contract_check_arch(options->arch, error);
}

bool mlirMIGraphXAddBackendPipeline(MlirPassManager pm, const MlirMIGraphXBackendOptions *opts) {
  MlirContext context = glue_pass_manager_context(pm);
  GabbroError error;
  if (!check_options(opts, &error)) {
    add_guard(pm, REFUSE, ATTRS({"reason", ir_string_attr(context, error.message)}));
    return false;
  }
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  ir_register_dialects(registry);
  mlirContextAppendDialectRegistry(context, registry);
  mlirDialectRegistryDestroy(registry);
  const char *config = opts->perfConfig ? opts->perfConfig : "";
  add_high_level(pm, ATTRS({"arch", ir_string_attr(context, opts->arch)},
                           {"config", ir_string_attr(context, config)}));
  bool ok = pipeline_add(pm, STAGE_CONFIGURE, STAGE_BINARY, opts->optLevel);
  add_guard(pm, CHECK, NO_ATTRS);
  return ok;
}
