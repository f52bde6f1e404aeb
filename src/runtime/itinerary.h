/* The steps of a plan's main graph as one run takes them: some not at all, and some twice.
 *
 * A step that is repeated writes the same bits to the same slots. So its outputs can die at their
 * last use before the turn, and come back just ahead of their first use after it. */
#ifndef PL_RUNTIME_ITINERARY_H
#define PL_RUNTIME_ITINERARY_H

#include "runtime/estimate.h"
#include "runtime/session.h"

/* What following an itinerary is expected to take. */
typedef struct pl_expense {
    double peak;    /* The most bytes that are live in the workspace at once. */
    double results; /* The bytes of the outputs that outlive the run. */
    double cost;    /* Of all the steps. */
} pl_expense;

typedef struct pl_itinerary {
    const pl_estimate *estimate;
    const bool *needed;      /* By step of the plan; NULL for all. */
    pl_compiled_graph block; /* The steps, to be run as any graph's are. */
    int *next_handover;      /* By output: the next that goes after the same step. */
    pl_expense expense;
    int fullest; /* The position in the plan ahead of which the most bytes are live. */

    /* Private. */
    int shown_count;
    int *fates;
    bool *is_handed_over, *is_repeated;
    int *positions, *releases, *stack;
    struct pl_slot_state *slots;
} pl_itinerary;

/* It is to be freed even if this fails. Freeing a zeroed one does nothing. */
plait_status pl_itinerary_init(pl_env *env, pl_itinerary *itinerary, const pl_estimate *estimate);
void pl_itinerary_free(pl_itinerary *itinerary);

/* Notes which outputs a request wants, and how; and tells whether that is new. `needed` are the
 * steps that those depend on. */
bool pl_itinerary_aim(pl_itinerary *itinerary, const pl_request *request, const bool *needed);

/* Lays the steps out. One ahead of position `turn` whose entry in `repeats` is set runs again if a
 * step from there on, or another repeat, reads its outputs. It takes time linear in the plan. */
pl_expense pl_itinerary_lay_out(pl_itinerary *itinerary, int turn, const bool *repeats);

static inline bool pl_itinerary_takes(const pl_itinerary *itinerary, int position) {
    return !itinerary->needed || itinerary->needed[position];
}

#endif
