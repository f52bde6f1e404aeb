/* Freeing heights, widths and lengths: sizes along which positions influence each other. */
#ifndef PL_PASSES_STRETCH_H
#define PL_PASSES_STRETCH_H

#include "passes/analyse.h"

enum { PL_MOST_FREED_SIZES = 32 };

/* A size that the inputs declare by name, and the one number at which the graph works. */
typedef struct pl_frozen_size {
    const char *name;
    int64_t size;
    bool may_be_batch; /* Then a constant that differs along it is no table of positions. */
} pl_frozen_size;

/* How the positions along an axis are laid out. */
typedef struct pl_axis_extent pl_axis_extent;

typedef struct pl_stretched_output {
    const pl_axis_extent *layout[PLAIT_MAX_RANK];
    bool
        knows_size; /* It depends on a freed size as a number, so no other size can vouch for it. */
} pl_stretched_output;

typedef struct pl_stretch {
    pl_model *frozen; /* The model with the frozen sizes declared as numbers. */
    pl_model *freed;  /* The model at any size, with no declared shapes but its inputs'. */
    pl_model *typed;  /* The same with its types and conditions. It holds all that is below. */

    /* The symbols of `typed`: first the freed sizes, in order, and then the other dynamic ones. */
    int size_count, freed_count;
    const char **names;
    int64_t *frozen_at; /* For the others, a size that works. */
    uint32_t sides;     /* Bit i is set if freed size i is a side of a picture. */

    /* Values at other sizes line up with the frozen ones only where all of these are 0. */
    int steady_count;
    pl_dim *steady;

    pl_stretched_output *outputs;
} pl_stretch;

/* Rewrites what froze the given sizes. The result is meant to be what the exported program computes
 * at any size that it accepts; where that would be a guess, the refusal names the node. `options`
 * may fix the other sizes for the trial. The result is to be freed either way. */
plait_status pl_stretch_model(pl_env *env, const pl_model *model, const pl_frozen_size *sizes,
                              int count, const pl_analysis_options *options, pl_stretch *out);

void pl_stretch_free(pl_stretch *stretch);

/* Where a position along an axis at the `small` sizes is at the `large` ones, if each input is
 * extended at its end. */
int64_t pl_matching_position(const pl_axis_extent *e, int64_t position, const int64_t *small,
                             const int64_t *large);

/* Searching for sizes (fix/extents/search.c) */

typedef struct pl_size_search {
    const pl_symbols *symbols;
    const int64_t *start; /* A value for each symbol, at which the conditions hold. */
    int steady_count;
    const pl_dim *steady; /* Sizes that must be 0 as well. */
} pl_size_search;

/* Finds values that meet the conditions, with `symbol` well above its start, or below it if
 * `direction` is negative. One other symbol may move with it, as a mask's length does. */
bool pl_find_other_size(const pl_size_search *search, int symbol, int direction,
                        int64_t *out_values);

/* Finds values of a typed model's symbols that meet its conditions, each above 1 if it can be. */
bool pl_find_telling_sizes(pl_env *env, const pl_model *typed, int64_t *out_values);

#endif
