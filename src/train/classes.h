/* The losses whose output has a score for each class. */
#ifndef PL_TRAIN_CLASSES_H
#define PL_TRAIN_CLASSES_H

#include "train/loss.h"

pl_measures pl_emit_cross_entropy(const pl_loss_site *site);
pl_measures pl_emit_next_token(const pl_loss_site *site);
pl_measures pl_emit_ctc(const pl_loss_site *site);

#endif
