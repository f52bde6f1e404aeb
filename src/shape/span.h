/* Whether the conditions hold over whole ranges of the input sizes. Every answer is exact: what can
 * be neither proved nor tried in full is undecided. */
#ifndef PL_SHAPE_SPAN_H
#define PL_SHAPE_SPAN_H

#include "shape/dim.h"

/* The sizes low, low + step, ... up to high, which is INT64_MAX if they never end. The functions
 * below take one for each symbol, in which a step of 0 means that the symbol is given no range. */
typedef struct pl_size_span {
    int64_t low, high, step;
} pl_size_span;

/* How a search for sizes ends. After an error it is undecided. */
typedef enum pl_outcome { PL_NONE_EXIST, PL_FOUND, PL_UNDECIDED } pl_outcome;

/* Which sizes a condition is about. */
typedef enum pl_bearing {
    PL_ON_OTHERS, /* None that has a range. */
    PL_ON_SPANS,  /* Only those that have one. */
    PL_TIES,      /* Both kinds, and it can be solved for one size, as total == past + seq can. */
    PL_ON_BOTH,   /* Both kinds, in any other way. */
} pl_bearing;

pl_bearing pl_condition_bearing(pl_algebra *algebra, const pl_size_span *spans, int index);

/* Searches the spans for sizes at which a condition is the first to fail. Sizes with no range may
 * be any that the other conditions accept. `out_values` gets a size for each symbol. */
pl_outcome pl_find_breach(pl_algebra *algebra, const pl_size_span *spans, int index,
                          int64_t *out_values);

/* Searches the spans for sizes that meet the conditions on them alone, but that no choice of the
 * other sizes suits. `out_index` gets the condition that rules out the last choice. */
pl_outcome pl_find_unsuited(pl_algebra *algebra, const pl_size_span *spans, int64_t *out_values,
                            int *out_index);

/* Lets proofs rely on the spans, until the conditions are rewound. False, with nothing assumed, if
 * the conditions rule out all the sizes of one. */
bool pl_suppose_spans(pl_algebra *algebra, const pl_size_span *spans);

#endif
