/* What the two kernels for a span of attention share. */
#ifndef PL_KERNELS_VECTOR_ATTENTION_SPAN_H
#define PL_KERNELS_VECTOR_ATTENTION_SPAN_H

#include "kernels/attention/span.h"
#include "kernels/vector/row.h"

enum {
    /* Up to this many queries would leave too many lanes idle if each had one. */
    PL_FEW_QUERIES = PL_LANES > 8 ? 8 : 4,
    PL_MANY_VECTORS = PL_REGISTERS / 8, /* Of queries, in a span of many. */
};

/* attention_few.c and attention_many.c */

#define pl_attend_few PL_FOR_ISA(pl_attend_few)
void pl_attend_few(const pl_key_span *span);

#define pl_attend_many PL_FOR_ISA(pl_attend_many)
void pl_attend_many(const pl_key_span *span);

/* attention.c */

/* Applies a query's terms, but for the scale, to `count` of its scores from number `key` on. */
#define pl_apply_span_terms PL_FOR_ISA(pl_apply_span_terms)
void pl_apply_span_terms(float *scores, int64_t count, const pl_span_query *query, int64_t key);

/* A copy in `to` of the first `count` rows, as float32 and padded with zeros by pl_span_padded().
 */
#define pl_widen_rows PL_FOR_ISA(pl_widen_rows)
pl_stored_rows pl_widen_rows(pl_stored_rows rows, int64_t count, float *to);

PL_INLINE bool pl_loads_vectors_of(plait_dtype dtype) {
#ifdef PL_HAS_FLOAT16
    return true;
#else
    return dtype != PLAIT_FLOAT16;
#endif
}

PL_INLINE bool pl_span_has_terms(const pl_key_span *span) {
    const pl_score_terms *terms = &span->queries[0].terms;
    return terms->softcap != 0 || terms->bias || terms->condition || terms->mask;
}

PL_INLINE pl_stored_rows pl_stored_rows_from(pl_stored_rows rows, int64_t first) {
    rows.data += first * rows.step;
    return rows;
}

#endif
