// module.h: the steps of a launch, for the timer, which repeats them.
#ifndef GABBRO_RUNTIME_MODULE_H
#define GABBRO_RUNTIME_MODULE_H

#include "gabbro/runtime.h"

GabbroDevice *module_device(const GabbroModule *module);

// Checks the number of the values, the scalars' ranges and the buffers' addresses.
bool module_check_values(GabbroModule *module, const GabbroValue *values, int value_count,
                         GabbroError *error);

// Queues the prefills and the launches. The values are checked, and the device is current.
bool module_queue(GabbroModule *module, const GabbroValue *values, void *stream,
                  GabbroError *error);

#endif
