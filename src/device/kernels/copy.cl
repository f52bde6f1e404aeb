/* Copies between any two layouts. The operands are the destination and the source. */

KERNEL(copy, pl_copy_parameters, 2) {
    ulong bits[PL_WALK_BATCH];
    int to[PL_WALK_BATCH];
    UNROLLED (i, PL_WALK_BATCH) {
        if (item_of_batch(i) >= p.walk.count) continue;
        position at = position_of(&p.walk, item_of_batch(i));
        to[i] = offset_of(&at, &p.to);
        bits[i] = load_bits(OPERAND(const char, 1), offset_of(&at, &p.from), p.width);
    }
    UNROLLED (i, PL_WALK_BATCH)
        if (item_of_batch(i) < p.walk.count) store_bits(OPERAND(char, 0), to[i], p.width, bits[i]);
}

/* A group reads a square down its columns and writes it along its rows. */
KERNEL(transpose, pl_copy_parameters, 2) {
    enum { SIDE = PL_SQUARE_SIDE, AT_ONCE = PL_GROUP_THREADS / SIDE };
    LOCAL_ARRAY ulong square[SIDE][SIDE + 1];
    position corner = position_of(&p.walk, GROUP(0));
    corner.along[0] *= SIDE;
    corner.along[1] *= SIDE;
    int columns = p.columns - corner.along[0], rows = p.rows - corner.along[1];
    int from = offset_of(&corner, &p.from), to = offset_of(&corner, &p.to);
    UNROLLED (i, SIDE / AT_ONCE) {
        int row = THREAD % SIDE, column = i * AT_ONCE + THREAD / SIDE;
        if (row < rows && column < columns)
            square[row][column] =
                load_bits(OPERAND(const char, 1),
                          from + column * p.from.along[0] + row * p.from.along[1], p.width);
    }
    BARRIER();
    UNROLLED (i, SIDE / AT_ONCE) {
        int column = THREAD % SIDE, row = i * AT_ONCE + THREAD / SIDE;
        if (row < rows && column < columns)
            store_bits(OPERAND(char, 0), to + column * p.to.along[0] + row * p.to.along[1], p.width,
                       square[row][column]);
    }
}
