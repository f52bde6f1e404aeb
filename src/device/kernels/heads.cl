/* A thread for each element of some heads. The second axis of groups counts queries, keys and
 * values. */

FUNCTION void store_float(GLOBAL char *elements, int at, int format, float x) {
    if (format == PL_AS_FLOAT32)
        ((GLOBAL float *)elements)[at] = x;
    else
        ((GLOBAL ushort *)elements)[at] =
            (ushort)(format == PL_AS_FLOAT16 ? to_float16(x) : to_bfloat16(x));
}

/* One head of one token. */
typedef struct head_row {
    GLOBAL const char *elements;
    int start, step, format;
    GLOBAL const float *weights; /* Of its norm, or null. */
    float factor;
} head_row;

FUNCTION float feature_of(const head_row *row, int i) {
    float x = load_float(row->elements, row->start + i * row->step, row->format);
    return row->weights ? x * row->factor * row->weights[i] : x;
}

/* A head is short and lies in the cache, so each thread measures all of its own. */
FUNCTION void normalize_row(head_row *row, GLOBAL const float *weights, int size, float epsilon) {
    float sum = 0;
    for (int i = 0; i < size; i++)
        sum += feature_of(row, i) * feature_of(row, i);
    row->weights = weights;
    row->factor = 1 / sqrt(sum / size + epsilon);
}

#define OF_PART(queries, keys, values)                                                             \
    (GROUP(1) == 0 ? (queries) : GROUP(1) == 1 ? (keys) : (values))

/* The operands are three sources, three destinations, two norms' weights, the cosines and the
 * sines, each token's row of those, and each sample's start. */
KERNEL(turn_heads, pl_head_parameters, 12) {
    pl_head_part part = OF_PART(p.queries, p.keys, p.values);
    int sample = item_of_thread();
    if (sample >= part.count) return;
    int i = peel(&sample, part.size), head = peel(&sample, part.heads);
    int token = peel(&sample, part.length);
    head_row row = {OF_PART(OPERAND(const char, 0), OPERAND(const char, 1), OPERAND(const char, 2)),
                    sample * part.from.sample + head * part.from.head + token * part.from.token,
                    part.from.feature,
                    part.from.format,
                    0,
                    1};
    GLOBAL const float *weights = OF_PART(OPERAND(const float, 6), OPERAND(const float, 7), 0);
    if (weights) normalize_row(&row, weights, part.size.size, part.epsilon);
    float x = feature_of(&row, i);
    if (i < 2 * part.pairs) {
        int gap = p.is_interleaved ? 1 : part.pairs;
        bool is_real = p.is_interleaved ? i % 2 == 0 : i < gap;
        int angle = (int)OPERAND(const long, 10)[sample * part.length.size + token] * part.pairs +
                    (p.is_interleaved ? i / 2 : i % gap);
        float other = is_real ? -feature_of(&row, i + gap) : feature_of(&row, i - gap);
        x = x * load_float(OPERAND(const char, 8), angle, p.table_format) +
            other * load_float(OPERAND(const char, 9), angle, p.table_format);
    }
    if (GROUP(1) > 0 && OPERAND(const long, 11)) token += (int)OPERAND(const long, 11)[sample];
    store_float(OF_PART(OPERAND(char, 3), OPERAND(char, 4), OPERAND(char, 5)),
                sample * part.to.sample + head * part.to.head + token * part.to.token +
                    i * part.to.feature,
                part.to.format, x);
}
