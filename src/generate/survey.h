/* The work on one signature, which roles.c and sizes.c share. */
#ifndef PL_GENERATE_SURVEY_H
#define PL_GENERATE_SURVEY_H

#include "generate/clues.h"

typedef struct pl_survey {
    pl_env *env;
    const pl_parts *parts;
    pl_part part;
    const pl_graph *written; /* The part with the declarations of its file. */
    /* The same inputs and outputs, typed. Files often give one name to lengths that differ, so here
     * the ids, the masks and the positions each have a length of their own. */
    const pl_graph *typed;
    pl_algebra algebra;
    pl_signature *signature;
} pl_survey;

/* Gives each input its role, and finds the logits and the axis of the ids. */
plait_status pl_find_roles(pl_survey *s);

/* Then gives each input its sizes. */
plait_status pl_find_feed_sizes(pl_survey *s);

/* Whether two axes of inputs are declared alike or have to be equal. */
bool pl_same_input_size(pl_survey *s, int input, int axis, int other_input, int other_axis);

/* Fails with a message that starts with the input's name and type. */
plait_status pl_refuse_input(pl_survey *s, int input, const char *reason);

#endif
