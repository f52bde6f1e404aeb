/* The first few of each line of floats, in order, for a `number` that is ulong. */

/* It orders as ops/tensor/ranking.h does, and then by position. */
FUNCTION ulong key_of(float x, int position, bool is_descending) {
    uint bits = x == 0 ? 0 : bits_of(x);
    uint order = isnan(x) ? ~0u : bits >> 31 ? ~bits : bits | 1u << 31;
    return (ulong)(is_descending ? ~order : order) << 32 | (uint)position;
}

FUNCTION ulong least_key_from(const member *m, GLOBAL const float *x, ulong floor_key,
                              int variant) {
    ulong least = UINT64_MAX;
    ALONG (i, *m) {
        ulong key = key_of(x[place_of(m, i)], i, variant);
        if (key >= floor_key && key < least) least = key;
    }
    return least;
}

/* The operands are the values, their positions, and the elements. In each round only the lane that
 * has won looks through its elements again. */
KERNEL(rank, pl_row_parameters, 3) {
    LOCAL_ARRAY ulong room[PL_GROUP_THREADS];
    GLOBAL const float *x = OPERAND(const float, 2);
    member m = member_of(&p.lines);
    ulong own = least_key_from(&m, x, 0, p.variant);
    for (int place = 0; place < p.wanted; place++) {
        ulong best = fold_team(&m, room, PL_FOLD_MIN, own);
        if (best == own && own != UINT64_MAX) {
            int to = (m.outer * p.wanted + place) * m.step + m.inner, position = (int)(uint)best;
            if (OPERAND(float, 0)) OPERAND(float, 0)[to] = x[place_of(&m, position)];
            if (OPERAND(long, 1)) OPERAND(long, 1)[to] = position;
            own = least_key_from(&m, x, best + 1, p.variant);
        }
    }
}
