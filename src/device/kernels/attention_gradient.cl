/* The gradient of attention, by the formulas of kernels/attention/gradient.c. One kernel has a tile
 * of queries meet all the keys, and another the reverse, so no two threads add to one sum. The host
 * defines HEIGHT.
 *
 * The scratch operand has a summary for each [head, query]. */

typedef struct summary {
    float greatest, factor, mean;
    int limit; /* Keys from this one on have no weight. */
} summary;

FUNCTION GLOBAL summary *summaries_of(const pl_attention_parameters *p, const head *h) {
    return (GLOBAL summary *)h->scratch + h->number_of_head * p->queries;
}

/* Sixteen threads for each query. */
KERNEL(summarise, pl_attention_parameters, 18) {
    LOCAL_ARRAY float means[PL_GROUP_THREADS];
    LOCAL_ARRAY int is_used[PL_GROUP_THREADS];
    GLOBAL char *operands[] = ATTENTION_OPERANDS;
    int which = GROUP(0), query = peel(&which, p.tiles) * THREAD_ROWS + own_row(1, 0), used = 0;
    head h;
    find_head(&p, operands, which, &h);
    summary s = {0, 0, 0, 0};
    for (int i = THREAD % 16; query < p.queries && i < p.value_size; i += 16) {
        float dy = read_at(&h.of[PL_AT_OF_RESULT], query, i);
        s.mean = fma(dy, read_at(&h.of[PL_AT_RESULT], query, i), s.mean);
        used |= dy != 0;
    }
    means[THREAD] = s.mean;
    is_used[THREAD] = used;
    BARRIER();
    if (THREAD % 16 != 0 || query >= p.queries) return;
    for (int lane = 1; lane < 16; lane++) {
        s.mean += means[THREAD + lane];
        used |= is_used[THREAD + lane];
    }
    s.greatest = read_at(&h.of[PL_AT_STATISTICS], query, 0);
    s.factor = read_at(&h.of[PL_AT_STATISTICS], query, 1);
    if (s.factor != 0 && (used || !isnan(s.mean))) s.limit = limit_of(&p, &h, query);
    summaries_of(&p, &h)[query] = s;
}

/* Turns a product into its weight, and that weight's gradient into the product's. */
FUNCTION void pull_back(const pl_attention_parameters *p, const head *h, int query, int key,
                        float *product, float *gradient, bool writes_scores) {
    bool is_inside = query < p->queries && key < p->keys;
    float weight = 0, inner = 0, slope = 0;
    if (is_inside) {
        summary s = summaries_of(p, h)[query];
        if (key < s.limit) {
            float shifted = score_of(p, h, query, key, *product, &slope) - s.greatest;
            weight = exp(shifted > 0 ? 0 : shifted) * s.factor;
            inner = weight * (*gradient - s.mean);
        }
    }
    if (is_inside && writes_scores) write_at(&h->of[PL_AT_OF_SCORES], query, key, inner);
    *product = weight;
    *gradient = slope == 0 ? 0 : inner * slope;
}

FUNCTION void clear(float sums[MOST_HEIGHT][4 * HEAD_BLOCKS]) {
    UNROLLED (i, HEIGHT)
        UNROLLED (j, 4 * HEAD_BLOCKS)
            sums[i][j] = 0;
}

FUNCTION void store_band(band to, float sums[MOST_HEIGHT][4 * HEAD_BLOCKS]) {
    UNROLLED (i, HEIGHT)
        UNROLLED (j, 4 * HEAD_BLOCKS)
            if (to.first + own_row(HEIGHT, i) < to.end && own_column(j) < to.size)
                write_at(&to.of, to.first + own_row(HEIGHT, i), own_column(j), sums[i][j]);
}

KERNEL(pull_back_queries, pl_attention_parameters, 18) {
    LOCAL_ARRAY room r;
    LOCAL_ARRAY int cell;
    GLOBAL char *operands[] = ATTENTION_OPERANDS;
    int which = GROUP(0), first = peel(&which, p.tiles) * THREAD_ROWS * HEIGHT;
    head h;
    find_head(&p, operands, which, &h);
    int end = h.of[PL_AT_OF_SCORES].elements ? p.keys : 0;
    UNROLLED (i, HEIGHT)
        end = max(end, limit_of(&p, &h, first + own_row(HEIGHT, i)));
    end = -least_in_group(&cell, -end);
    float dq[MOST_HEIGHT][4 * HEAD_BLOCKS], weights[MOST_HEIGHT][4], gradients[MOST_HEIGHT][4];
    clear(dq);
    ROLLED (int key = 0; key < end; key += COLUMNS) {
        band keys = band_of(&h.of[PL_AT_KEYS], key, end, p.key_size);
        multiply_rows(&r, weights, HEIGHT,
                      band_of(&h.of[PL_AT_QUERIES], first, p.queries, p.key_size), keys);
        multiply_rows(&r, gradients, HEIGHT,
                      band_of(&h.of[PL_AT_OF_RESULT], first, p.queries, p.value_size),
                      band_of(&h.of[PL_AT_VALUES], key, end, p.value_size));
        UNROLLED (i, HEIGHT)
            UNROLLED (j, 4)
                pull_back(&p, &h, first + own_row(HEIGHT, i), key + own_column(j), &weights[i][j],
                          &gradients[i][j], true);
        mix_rows(&r, dq, HEIGHT, gradients, keys);
    }
    store_band(band_of(&h.of[PL_AT_OF_QUERIES], first, p.queries, p.key_size), dq);
}

KERNEL(pull_back_keys, pl_attention_parameters, 18) {
    LOCAL_ARRAY room r;
    LOCAL_ARRAY int cell;
    GLOBAL char *operands[] = ATTENTION_OPERANDS;
    int which = GROUP(0), first = peel(&which, p.tiles) * THREAD_ROWS * HEIGHT, begin = THREAD;
    head h;
    find_head(&p, operands, which, &h);
    while (begin < p.queries && summaries_of(&p, &h)[begin].limit <= first)
        begin += PL_GROUP_THREADS;
    begin = least_in_group(&cell, begin);
    float dk[MOST_HEIGHT][4 * HEAD_BLOCKS], dv[MOST_HEIGHT][4 * HEAD_BLOCKS];
    float weights[MOST_HEIGHT][4], gradients[MOST_HEIGHT][4];
    clear(dk);
    clear(dv);
    ROLLED (int query = begin; query < p.queries; query += COLUMNS) {
        band queries = band_of(&h.of[PL_AT_QUERIES], query, p.queries, p.key_size);
        band dy = band_of(&h.of[PL_AT_OF_RESULT], query, p.queries, p.value_size);
        multiply_rows(&r, weights, HEIGHT, band_of(&h.of[PL_AT_KEYS], first, p.keys, p.key_size),
                      queries);
        multiply_rows(&r, gradients, HEIGHT,
                      band_of(&h.of[PL_AT_VALUES], first, p.keys, p.value_size), dy);
        UNROLLED (i, HEIGHT)
            UNROLLED (j, 4)
                pull_back(&p, &h, query + own_column(j), first + own_row(HEIGHT, i), &weights[i][j],
                          &gradients[i][j], false);
        mix_rows(&r, dv, HEIGHT, weights, dy);
        mix_rows(&r, dk, HEIGHT, gradients, queries);
    }
    store_band(band_of(&h.of[PL_AT_OF_KEYS], first, p.keys, p.key_size), dk);
    store_band(band_of(&h.of[PL_AT_OF_VALUES], first, p.keys, p.value_size), dv);
}
