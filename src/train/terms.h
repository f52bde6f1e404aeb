/* The losses that a user asks for, checked and with their defaults filled in. */
#ifndef PL_TRAIN_TERMS_H
#define PL_TRAIN_TERMS_H

#include "base/value.h"
#include "ir/ir.h"
#include "plait/train.h"
#include "train/warnings.h"

/* What the items point at belongs to the caller who made the trainer, and is not read after that.
 */
typedef struct pl_terms {
    plait_loss_term items[PLAIT_MAX_LOSS_TERMS];
    int count;
} pl_terms;

/* Checks the terms against a loaded model and an example of the data, and fills in the keys that
 * have defaults. */
plait_status pl_settle_terms(pl_env *env, const pl_model *model, const pl_value *example,
                             pl_terms *terms, pl_warnings *warnings);

/* A hash of the terms' numbers; 0 for one loss with the defaults, which is all that checkpoints of
 * version 1 knew. */
uint64_t pl_hash_terms(const pl_terms *terms);

/* What a term has come to over some samples. Tallies of several batches add up. */
typedef struct pl_tally {
    double loss, count;   /* The sum over the targets that count, and their total weight. */
    double right, judged; /* The guesses that were right, and all of them. */
} pl_tally;

/* One for each term. */
typedef struct pl_tallies {
    pl_tally of[PLAIT_MAX_LOSS_TERMS];
} pl_tallies;

void pl_add_tallies(pl_tallies *to, const pl_tallies *from);

/* Whether any target counts. */
bool pl_tallies_count(const pl_tallies *tallies);

/* The weighted sum of the terms' means, leaving out those in which nothing counts. */
plait_metrics pl_metrics_of(const pl_terms *terms, const pl_tallies *tallies);

#endif
