/* Joining a second model, which computes a loss, to the one that is trained. */
#ifndef PL_TRAIN_JOIN_H
#define PL_TRAIN_JOIN_H

#include "ir/ir.h"
#include "plait/train.h"
#include "train/batch.h"

typedef struct pl_join {
    pl_model *model;         /* A loaded one, which gains the nodes of the loss. */
    const pl_value *example; /* A dictionary. */
    pl_arena *arena;         /* Of the feeds. */
    pl_feeds *feeds;         /* One is added for each input that the model gains. */
} pl_join;

/* Copies in the model of a term, with "loss/" ahead of its names, or "lossN/" for term number N
 * from 1 on. The term's `of` then names its result, and it has no `target`. */
plait_status pl_join_loss(pl_env *env, const pl_join *join, plait_loss_term *term, int number);

#endif
