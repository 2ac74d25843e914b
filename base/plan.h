// plan.h: building a launch plan. The compiler and the manifest reader both do.
#ifndef GABBRO_BASE_PLAN_H
#define GABBRO_BASE_PLAN_H

#include "gabbro/plan.h"

// A plan with no argument and no launch. Every function here copies the strings that it is given.
bool plan_create(const char *arch, const char *config, GabbroPlan **out_plan, GabbroError *error);
bool plan_add_argument(GabbroPlan *plan, const GabbroArgument *argument, GabbroError *error);
bool plan_add_launch(GabbroPlan *plan, const GabbroLaunch *launch, GabbroError *error);
bool plan_copy(const GabbroPlan *plan, GabbroPlan **out_plan, GabbroError *error);

#endif
