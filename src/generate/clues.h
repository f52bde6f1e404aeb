/* The clues to what an input is for: its name, and where its elements flow. */
#ifndef PL_GENERATE_CLUES_H
#define PL_GENERATE_CLUES_H

#include "generate/signature.h"

/* names.c */

/* Whether `name`, which may be NULL, has `word` in it, whatever their case. */
bool pl_name_has(const char *name, const char *word);

/* The role that exporters give inputs of that name and type, or PL_ROLE_UNKNOWN. */
pl_role pl_role_by_name(const pl_config *config, const char *name, plait_dtype dtype);

/* A name without the words that tell an input from its output, so that "past_key_values.0.key" and
 * "present.0.key" have one stem. It is empty if nothing telling is left. */
pl_label pl_name_stem(const char *name);

/* flow.c */

/* Room for walks along the uses in one typed model. */
typedef struct pl_walker {
    const pl_edge **queue;
    int *visited; /* By edge id: the number of the last walk that came there. */
    int walk, end;
} pl_walker;

/* The walker is to be freed even if this fails. */
plait_status pl_walker_init(pl_env *env, const pl_model *typed, pl_walker *out_walker);
void pl_walker_free(pl_walker *walker);

/* What becomes of the elements of an input before they are mixed with others. */
typedef struct pl_usage {
    bool indexes;  /* They say where to read or write in another tensor. */
    int64_t rows;  /* The size of the nearest table that they look up, or 0. */
    bool rotates;  /* They become angles. */
    bool is_truth; /* They are tested or counted, or go into the scores of an attention. */
} pl_usage;

pl_usage pl_usage_of(pl_walker *walker, const pl_edge *input);

/* Whether an output has an input's type, and sizes that it may have. */
bool pl_can_feed(const pl_type *output, const pl_type *input);

/* The nearest output that `input` flows into, that can feed it, and that is not `taken`; or -1.
 * With `only_moved`, it is one that has the input's own elements in it. */
int pl_nearest_output(pl_walker *walker, const pl_edge *input, const bool *taken, bool only_moved);

#endif
