/* The state of one run of a plan, kept from run to run so that repeating one allocates nothing. */
#ifndef PL_RUNTIME_FRAME_H
#define PL_RUNTIME_FRAME_H

#include "runtime/plan.h"
#include "runtime/session.h"

typedef struct pl_frame pl_frame;

plait_status pl_frame_create(pl_env *env, const pl_plan *plan, pl_frame **out_frame);
void pl_frame_destroy(pl_frame *frame);

/* Room for the value of each of the model's symbols, which the caller fills in before a run. */
int64_t *pl_frame_symbols(pl_frame *frame);

/* A recycler for outputs that several of its runs fill between them. */
struct pl_recycler *pl_frame_joined_outputs(pl_frame *frame);

/* Has the next run take a workspace that will do for the sizes in pl_frame_symbols() too, if there
 * is ample memory. Pages that no run reaches cost nothing. */
plait_status pl_frame_reserve(pl_env *env, pl_frame *frame);

/* Frees the memory that earlier runs have left for later ones. */
void pl_frame_trim(pl_frame *frame);

/* Whether it knows something of its runs' memory that a new frame would take a run to find out. */
bool pl_frame_has_learnt(const pl_frame *frame);

/* Runs the plan on inputs that suit its types. A frugal run allocates each value by itself and
 * frees it at its death, which is slower but leaves no memory spare. */
plait_status pl_frame_run(pl_env *env, pl_frame *frame, const pl_request *request, bool is_frugal);

#endif
