/* The inputs of the fused Attention operator.
 *
 * Queries are [..., heads, length, size], and keys and values are alike, but may have fewer heads,
 * each of which serves a group. The others are optional, and broadcast to the scores: see
 * pl_score_terms for the first three. The last two have one element for each query, which sees only
 * as many keys as its limit says, and gives zeros if it is marked as masked.
 *
 * The result is [..., length, heads, size], which is the order that its users want. Attributes are
 * `scale`, `softcap`, `fill`, `fill_when`, and `zero_nan` to make a softmax of NaN count as 0. */
#ifndef PL_OPS_FUSED_ATTENTION_H
#define PL_OPS_FUSED_ATTENTION_H

enum {
    PL_ATTENTION_QUERIES,
    PL_ATTENTION_KEYS,
    PL_ATTENTION_VALUES,
    PL_ATTENTION_BIAS,
    PL_ATTENTION_CONDITION,
    PL_ATTENTION_MASK,
    PL_ATTENTION_LIMIT,
    PL_ATTENTION_MASKED_ROWS,
    PL_ATTENTION_INPUTS,
};

#endif
