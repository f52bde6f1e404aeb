/* The shape rules of the sequence operators. They follow each item's type while the length and the
 * positions are concrete, and otherwise one type that covers all the items. */
#ifndef PL_OPS_CONTROL_SEQUENCE_TYPES_H
#define PL_OPS_CONTROL_SEQUENCE_TYPES_H

#include "ops/core/infer.h"

void pl_infer_sequence_empty(pl_infer *c);
void pl_infer_sequence_construct(pl_infer *c);
void pl_infer_sequence_insert(pl_infer *c);
void pl_infer_sequence_erase(pl_infer *c);
void pl_infer_sequence_at(pl_infer *c);
void pl_infer_sequence_length(pl_infer *c);
void pl_infer_split_to_sequence(pl_infer *c);
void pl_infer_concat_from_sequence(pl_infer *c);

#endif
