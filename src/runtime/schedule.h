/* Scheduling: the order of a plan's steps, where each value lies, and when it dies. */
#ifndef PL_RUNTIME_SCHEDULE_H
#define PL_RUNTIME_SCHEDULE_H

#include "runtime/plan.h"

/* Fills in the steps and places of a plan that has only its model. No step is prepared yet. */
plait_status pl_schedule(pl_env *env, pl_plan *plan);

#endif
