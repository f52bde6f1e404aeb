/* The trainer's arithmetic on dense vectors of `real`. Where `p` is an int, it is their length. */

#define EACH_ELEMENT(i)                                                                            \
    for (int turn = 0, i = item_of_batch(0); turn < PL_WALK_BATCH && i < p;                        \
         i = item_of_batch(++turn))

/* The operands are the factors, the gradients, the weights, and the moments that there are. */
KERNEL(take_step, int, 5) {
    pl_step_factors f = *OPERAND(const pl_step_factors, 0);
    GLOBAL real *weights = OPERAND(real, 2), *firsts = OPERAND(real, 3);
    GLOBAL real *seconds = OPERAND(real, 4);
    EACH_ELEMENT(i) {
        real grad = OPERAND(const real, 1)[i], weight = weights[i];
        real first = firsts ? firsts[i] : 0, second = seconds ? seconds[i] : 0;
        weights[i] = seconds  ? after_adamw(&f, grad, weight, &first, &second)
                     : firsts ? after_momentum(&f, grad, weight, &first)
                              : after_sgd(&f, grad, weight);
        if (firsts) firsts[i] = first;
        if (seconds) seconds[i] = second;
    }
}

/* The operands are the destination, the source, and the share of each. */
KERNEL(average, int, 3) {
    GLOBAL real *to = OPERAND(real, 0);
    GLOBAL const real *shares = OPERAND(const real, 2);
    EACH_ELEMENT(i) {
        real added = OPERAND(const real, 1)[i];
        if (isfinite(added)) to[i] = shares[0] * to[i] + shares[1] * added;
    }
}

KERNEL(accumulate, int, 2) {
    EACH_ELEMENT(i)
    OPERAND(real, 0)[i] += OPERAND(const real, 1)[i];
}

/* Gives a sum for each piece of one line: of the squares of the first operand, or if that is absent
 * of the second, which has such sums. */
KERNEL(sum_squares, pl_line_layout, 3) {
    LOCAL_ARRAY number room[PL_GROUP_THREADS];
    GLOBAL const real *elements = OPERAND(const real, 0);
    member m = member_of(&p);
    number sum = 0;
    ALONG (i, m)
        sum += elements ? (number)elements[i] * elements[i] : OPERAND(const number, 1)[i];
    sum = fold_team(&m, room, PL_FOLD_SUM, sum);
    if (m.leads) OPERAND(number, 2)[GROUP(1)] = sum;
}
