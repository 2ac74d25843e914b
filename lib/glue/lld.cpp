#include "lib/glue/glue.h"

#include <lld/Common/Driver.h>

LLD_HAS_DRIVER(elf)

LldResult glue_run_lld(const char *const *arguments, int count, MlirStringCallback on_message,
                       void *user) {
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  const lld::Result result =
      lld::lldMain(llvm::ArrayRef(arguments, count), stream, stream, {{lld::Gnu, &lld::elf::link}});
  on_message(mlirStringRefCreate(messages.data(), messages.size()), user);
  if (!result.canRunAgain)
    return LLD_CANNOT_RUN_AGAIN;
  return result.retCode == 0 ? LLD_SUCCEEDED : LLD_FAILED;
}
