/* Gathers and scatters. Their operands are the values, the indices, the data and the fault record.
 * A scatter that combines has elements of the type `number`. */

FUNCTION void report(const pl_index_parameters *p, GLOBAL pl_index_fault *fault, long index,
                     int size) {
    if (atomic_cmpxchg(&fault->is_set, 0, 1) != 0) return;
    fault->size = size;
    fault->index[0] = (uint)index;
    fault->index[1] = (uint)((ulong)index >> 32);
    fault->site[0] = p->site[0];
    fault->site[1] = p->site[1];
}

/* What a tuple of indices selects. */
typedef struct target {
    bool is_valid;
    int offset; /* From the origin. */
    uint rank;  /* Among all that could be selected, modulo 2^32. */
} target;

FUNCTION target target_of(const pl_index_parameters *p, GLOBAL const char *indices, int at,
                          GLOBAL pl_index_fault *fault) {
    target t = {true, 0, 0};
    UNROLLED (i, PL_MOST_INDEXED_AXES) {
        if (i >= p->depth || !t.is_valid) continue;
        int size = p->sizes[i], own = at + i * p->tuple_step;
        long index = p->index_width == 8 ? ((GLOBAL const long *)indices)[own]
                                         : ((GLOBAL const int *)indices)[own];
        t.is_valid = index >= -size && index < size;
        if (!t.is_valid) report(p, fault, index, size);
        int place = !t.is_valid ? 0 : index < 0 ? (int)index + size : (int)index;
        t.offset += place * p->steps[i];
        t.rank = t.rank * size + place;
    }
    return t;
}

KERNEL(gather, pl_index_parameters, 4) {
    if (item_of_thread() >= p.walk.count) return;
    position at = position_of(&p.walk, item_of_thread());
    target t = target_of(&p, OPERAND(const char, 1), offset_of(&at, &p.indices),
                         OPERAND(pl_index_fault, 3));
    ulong bits = 0;
    if (t.is_valid)
        bits = load_bits(OPERAND(const char, 2), offset_of(&at, &p.origins) + t.offset, p.width);
    store_bits(OPERAND(char, 0), offset_of(&at, &p.values), p.width, bits);
}

/* Each element of the data has one owner among the second axis of groups, which takes its updates
 * in order. So sums need no atomics, and repeat. The third axis cuts the updates into spans. */
KERNEL(scatter, pl_index_parameters, 4) {
    if (item_of_thread() >= p.walk.count) return;
    position at = position_of(&p.walk, item_of_thread());
    int values = offset_of(&at, &p.values), indices = offset_of(&at, &p.indices);
    int origin = offset_of(&at, &p.origins), begin = GROUP(2) * p.span;
    for (int i = begin; i < begin + min(p.span, p.length - begin); i++) {
        target t = target_of(&p, OPERAND(const char, 1), indices + i * p.index_step,
                             OPERAND(pl_index_fault, 3));
        if (!t.is_valid || (int)(t.rank & (p.owners - 1)) != GROUP(1)) continue;
        int from = values + i * p.value_step, to = origin + t.offset;
        if (p.how == PL_SCATTER_REPLACES)
            store_bits(OPERAND(char, 2), to, p.width,
                       load_bits(OPERAND(const char, 0), from, p.width));
        else
            OPERAND(number, 2)
        [to] = combine(p.how, OPERAND(number, 2)[to], OPERAND(const number, 0)[from]);
    }
}

/* The operands are the result, the elements, and a table of indices and one of weights. */
KERNEL(blend, pl_blend_parameters, 4) {
    int item = item_of_thread(), outer = item;
    if (item >= p.count) return;
    int inner = peel(&outer, p.inner), first = peel(&outer, p.to) * p.taps;
    float sum = 0;
    for (int tap = first; tap < first + p.taps; tap++) {
        int from = (outer * p.from + (int)OPERAND(const long, 2)[tap]) * p.inner.size + inner;
        sum = fma(OPERAND(const float, 3)[tap], OPERAND(const float, 1)[from], sum);
    }
    OPERAND(float, 0)[item] = sum;
}

KERNEL(count_up, pl_count_parameters, 1) {
    ulong start = (ulong)p.start[1] << 32 | p.start[0], by = (ulong)p.step[1] << 32 | p.step[0];
    int item = item_of_thread();
    if (item < p.count) OPERAND(ulong, 0)[item] = start + item * by;
}
