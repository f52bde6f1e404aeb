/* Attention, a tile of keys at a time, with a running softmax.
 *
 * If the keys are cut into spans, the scratch operand takes for each [head, query, span] its mixed
 * values, its greatest score and its sum of weights. */

FUNCTION float relative_weight(float score, float greatest) {
    return exp(score - (greatest == -INFINITY ? 0 : greatest));
}

FUNCTION GLOBAL float *part_at(const pl_attention_parameters *p, const head *h, int query,
                               int span) {
    return h->scratch +
           ((h->number_of_head * p->queries + query) * p->spans + span) * (p->value_size + 2);
}

typedef struct conclusion {
    bool is_zero;
    float factor; /* For the mixed values. */
} conclusion;

FUNCTION conclusion conclude(const pl_attention_parameters *p, const head *h, int query,
                             float greatest, float sum, bool writes_statistics) {
    float sink = h->of[PL_AT_SINK].elements ? read_at(&h->of[PL_AT_SINK], query, 0) : -INFINITY;
    float top = fmax(greatest, sink), shrink = relative_weight(greatest, top);
    sum = sum * shrink + relative_weight(sink, top);
    conclusion c;
    c.is_zero =
        is_masked(p, h, query) || (!(sum > 0) && (p->zero_nan || (p->zero_blind && sum == 0)));
    c.factor = shrink / sum;
    if (writes_statistics) {
        write_at(&h->of[PL_AT_STATISTICS], query, 0, top);
        write_at(&h->of[PL_AT_STATISTICS], query, 1, c.is_zero ? 0 : 1 / sum);
    }
    return c;
}

/* The 16 threads of a row of the tile pass numbers to each other through this. */
FUNCTION LOCAL float *note_of(LOCAL room *r, int height, int i, int lane) {
    return &r->left[lane][own_row(height, i)];
}

typedef struct running {
    float greatest[MOST_HEIGHT];
    float sum[MOST_HEIGHT]; /* Of this thread's weights alone. */
    float mixed[MOST_HEIGHT][4 * HEAD_BLOCKS];
} running;

/* Turns scores into weights, and brings what is there so far to their scale. */
FUNCTION void weigh(LOCAL room *r, running *s, float scores[MOST_HEIGHT][4], int height) {
    UNROLLED (i, height)
        *note_of(r, height, i, THREAD % 16) =
            fmax(fmax(scores[i][0], scores[i][1]), fmax(scores[i][2], scores[i][3]));
    BARRIER();
    UNROLLED (i, height) {
        float greatest = s->greatest[i];
        UNROLLED (lane, 16)
            greatest = fmax(greatest, *note_of(r, height, i, lane));
        float shrink = relative_weight(s->greatest[i], greatest);
        s->greatest[i] = greatest;
        s->sum[i] *= shrink;
        UNROLLED (j, 4 * HEAD_BLOCKS)
            s->mixed[i][j] *= shrink;
        UNROLLED (j, 4) {
            scores[i][j] = relative_weight(scores[i][j], greatest);
            s->sum[i] += scores[i][j];
        }
    }
}

FUNCTION void store_rows(const pl_attention_parameters *p, const head *h, LOCAL room *r,
                         const running *s, int first, int height) {
    UNROLLED (i, height)
        *note_of(r, height, i, THREAD % 16) = s->sum[i];
    BARRIER();
    UNROLLED (i, height) {
        int query = first + own_row(height, i);
        if (query >= p->queries) continue;
        float sum = 0;
        UNROLLED (lane, 16)
            sum += *note_of(r, height, i, lane);
        bool leads = THREAD % 16 == 0;
        conclusion c = conclude(p, h, query, s->greatest[i], sum, leads && p->spans == 1);
        UNROLLED (j, 4 * HEAD_BLOCKS) {
            if (own_column(j) >= p->value_size) continue;
            if (p->spans > 1)
                part_at(p, h, query, GROUP(1))[own_column(j)] = s->mixed[i][j];
            else
                write_at(&h->of[PL_AT_RESULT], query, own_column(j),
                         c.is_zero ? 0 : s->mixed[i][j] * c.factor);
        }
        if (!leads || p->spans == 1) continue;
        part_at(p, h, query, GROUP(1))[p->value_size] = s->greatest[i];
        part_at(p, h, query, GROUP(1))[p->value_size + 1] = sum;
    }
}

FUNCTION void attend(const pl_attention_parameters *p, GLOBAL char *const *operands, LOCAL room *r,
                     LOCAL int *cells, int height) {
    int which = GROUP(0), first = peel(&which, p->tiles) * THREAD_ROWS * height;
    int starts[MOST_HEIGHT], limits[MOST_HEIGHT], begin = p->keys, end = 0;
    head h;
    running s;
    find_head(p, operands, which, &h);
    UNROLLED (i, height) {
        int query = first + own_row(height, i);
        limits[i] = min(limit_of(p, &h, query), (GROUP(1) + 1) * p->span);
        starts[i] = limits[i] == 0
                        ? p->keys
                        : max(bound_of(p, &h.of[PL_AT_START], query, 0), GROUP(1) * p->span);
        begin = min(begin, starts[i]);
        end = max(end, limits[i]);
        s.greatest[i] = -INFINITY;
        s.sum[i] = 0;
        UNROLLED (j, 4 * HEAD_BLOCKS)
            s.mixed[i][j] = 0;
    }
    begin = least_in_group(&cells[0], begin);
    end = -least_in_group(&cells[1], -end);
    ROLLED (int key = begin; key < end; key += COLUMNS) {
        float scores[MOST_HEIGHT][4], slope;
        multiply_rows(r, scores, height,
                      band_of(&h.of[PL_AT_QUERIES], first, p->queries, p->key_size),
                      band_of(&h.of[PL_AT_KEYS], key, end, p->key_size));
        UNROLLED (i, height) {
            UNROLLED (j, 4) {
                int own = key + own_column(j);
                scores[i][j] =
                    own >= starts[i] && own < limits[i]
                        ? score_of(p, &h, first + own_row(height, i), own, scores[i][j], &slope)
                        : -INFINITY;
            }
        }
        weigh(r, &s, scores, height);
        mix_rows(r, s.mixed, height, scores, band_of(&h.of[PL_AT_VALUES], key, end, p->value_size));
    }
    store_rows(p, &h, r, &s, first, height);
}

KERNEL(attend_few, pl_attention_parameters, 18) {
    LOCAL_ARRAY room r;
    LOCAL_ARRAY int cells[2];
    GLOBAL char *operands[] = ATTENTION_OPERANDS;
    attend(&p, operands, &r, cells, 1);
}

KERNEL(attend_many, pl_attention_parameters, 18) {
    LOCAL_ARRAY room r;
    LOCAL_ARRAY int cells[2];
    GLOBAL char *operands[] = ATTENTION_OPERANDS;
    attend(&p, operands, &r, cells, MOST_HEIGHT);
}

/* A group for each query of each head. */
KERNEL(join_spans, pl_attention_parameters, 18) {
    GLOBAL char *operands[] = ATTENTION_OPERANDS;
    int query = GROUP(0) % p.queries, size = p.value_size;
    if (THREAD >= size) return;
    head h;
    find_head(&p, operands, GROUP(0) / p.queries, &h);
    float greatest = -INFINITY, sum = 0, mixed = 0;
    for (int span = 0; span < p.spans; span++)
        greatest = fmax(greatest, part_at(&p, &h, query, span)[size]);
    for (int span = 0; span < p.spans; span++) {
        GLOBAL const float *part = part_at(&p, &h, query, span);
        float weight = relative_weight(part[size], greatest);
        sum = fma(part[size + 1], weight, sum);
        mixed = fma(part[THREAD], weight, mixed);
    }
    conclusion c = conclude(&p, &h, query, greatest, sum, THREAD == 0);
    write_at(&h.of[PL_AT_RESULT], query, THREAD, c.is_zero ? 0 : mixed * c.factor);
}
