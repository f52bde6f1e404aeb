/* The greatest value that a running total of sizes reaches, as a formula.
 *
 * A total is a sum of products of sizes, none of them negative. Which moment is the peak depends on
 * the input sizes, so the result is a list of the moments that are not proved to be outdone. */
#ifndef PL_SHAPE_PEAK_H
#define PL_SHAPE_PEAK_H

#include "shape/brief.h"

/* A running total. It lies in an arena, and so does all that it returns. */
typedef struct pl_tally pl_tally;

/* What can be added to a total. */
typedef struct pl_amount pl_amount;

/* NULL on failure. */
pl_tally *pl_tally_create(pl_algebra *algebra, pl_arena *arena);

/* The product of `unit` and some static sizes that are at least 0. NULL if that is too large or too
 * intricate to follow, or after an error. */
const pl_amount *pl_tally_measure(pl_tally *tally, int64_t unit, const pl_dim *sizes, int count);

/* An amount that is at least as large as both. NULL if either is. */
const pl_amount *pl_tally_cover(pl_tally *tally, const pl_amount *a, const pl_amount *b);

/* `moment` names the total from now on, and outlives the tally. Only what was added is removed. */
void pl_tally_add(pl_tally *tally, const pl_amount *amount, const char *moment);
void pl_tally_remove(pl_tally *tally, const pl_amount *amount);

/* Ends the counting. After this the tally never changes, and no longer uses its algebra. */
void pl_tally_finish(pl_tally *tally);

/* The totals of which one is the greatest. There is at least one, and the first leads when the
 * input sizes are large. */
int pl_peak_count(const pl_tally *tally);
const char *pl_peak_moment(const pl_tally *tally, int index);
void pl_peak_print(pl_text *text, pl_legend *legend, const pl_tally *tally, int index);

/* Whether there were too many of those, so that some were joined into one that covers them. */
bool pl_peaks_are_rounded_up(const pl_tally *tally);

#endif
