/* What the values of a plan's main graph will weigh, and its steps will cost, at one run's sizes.
 * It only steers choices: no result depends on its being right. */
#ifndef PL_RUNTIME_ESTIMATE_H
#define PL_RUNTIME_ESTIMATE_H

#include "runtime/plan.h"

enum { PL_NO_STEP = -1 };

typedef struct pl_value_estimate {
    int maker;        /* Its step's position in the main graph, or PL_NO_STEP. */
    int base;         /* The slot whose memory it lies in: its own, unless it is a view. */
    int model_output; /* The one that is handed over in its memory, or PL_NO_OUTPUT. */
    bool is_strided;
    double bytes; /* 0 for an input, which is the caller's. */
} pl_value_estimate;

typedef struct pl_estimate {
    const pl_plan *plan;
    pl_value_estimate *values; /* By slot. */
    double *costs;             /* By step, in the time that it takes to read or write a byte. */
    double *scratch;           /* By step: the bytes that its subgraphs hold. */
    double total_bytes, output_bytes;
    bool has_guesses; /* Some size depends on data. */
    int64_t *symbol_values;
    bool is_valid;
} pl_estimate;

/* For a plan that can recompute. It is to be freed even if this fails. Freeing a zeroed one does
 * nothing. */
plait_status pl_estimate_init(pl_env *env, pl_estimate *estimate, const pl_plan *plan);
void pl_estimate_free(pl_estimate *estimate);

/* Brings it up to date with the values of the model's symbols, and tells whether they changed. */
bool pl_estimate_update(pl_estimate *estimate, const int64_t *symbol_values);

/* The bytes in a value of the plan's model, which may be NULL. */
double pl_estimate_bytes(const pl_estimate *estimate, const pl_edge *edge);

/* The most bytes that any plan's values and its steps' copies of their inputs take at once, at
 * these values of the model's symbols. */
double pl_estimate_peak(pl_env *env, const pl_plan *plan, int64_t *symbol_values);

#endif
