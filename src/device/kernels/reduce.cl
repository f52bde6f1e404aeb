/* Folds, searches and scans of the type `number` along lines. The first operand is the result, and
 * the second the elements. LEAST and GREATEST are the ends of the type. */

FUNCTION number identity_of(int how) {
    if (how == PL_FOLD_SUM || how == PL_FOLD_PRODUCT) return how == PL_FOLD_PRODUCT;
    return how == PL_FOLD_MIN ? GREATEST : LEAST;
}

KERNEL(fold, pl_fold_parameters, 2) {
    LOCAL_ARRAY number room[PL_GROUP_THREADS];
    member m = member_of(&p.lines);
    number total = identity_of(p.how);
    ALONG (i, m) {
        number x = OPERAND(const number, 1)[place_of(&m, i)];
        if (p.take == PL_TAKE_SQUARE) x *= x;
        if (p.take == PL_TAKE_MAGNITUDE && x < 0) x = -x;
        total = combine(p.how, total, x);
    }
    total = fold_team(&m, room, p.how, total);
    if (m.leads) OPERAND(number, 0)[place_of_piece(&m, &p.lines)] = total;
}

/* The position of each line's element of the third operand. */
KERNEL(locate, pl_fold_parameters, 3) {
    LOCAL_ARRAY int nearest[PL_GROUP_THREADS];
    member m = member_of(&p.lines);
    int last = p.lines.length - 1, own = last;
    nearest[THREAD] = last;
    ALONG (i, m) {
        number x = OPERAND(const number, 1)[place_of(&m, i)];
        number wanted = OPERAND(const number, 2)[m.line];
        if (x == wanted || x != x) own = min(own, p.is_backwards ? last - i : i);
    }
    BARRIER();
    atomic_min(&nearest[m.team], own);
    BARRIER();
    if (m.leads)
        OPERAND(long, 0)[m.line] = p.is_backwards ? last - nearest[m.team] : nearest[m.team];
}

/* Each lane totals a stretch of its line, and then goes over it again from the totals before it. */
KERNEL(scan, pl_fold_parameters, 2) {
    LOCAL_ARRAY number totals[PL_GROUP_THREADS];
    member m = member_of(&p.lines);
    int stretch = (p.lines.length + m.lanes - 1) / m.lanes;
    int begin = min(m.lane * stretch, m.end), end = min(begin + stretch, m.end);
    if (p.is_backwards) {
        m.start += (p.lines.length - 1) * m.step;
        m.step = -m.step;
    }
    number total = identity_of(p.how);
    for (int i = begin; i < end; i++)
        total = combine(p.how, total, OPERAND(const number, 1)[place_of(&m, i)]);
    totals[m.team * m.lanes + m.lane] = total;
    BARRIER();
    total = identity_of(p.how);
    for (int lane = 0; lane < m.lane; lane++)
        total = combine(p.how, total, totals[m.team * m.lanes + lane]);
    for (int i = begin; i < end; i++) {
        number next = combine(p.how, total, OPERAND(const number, 1)[place_of(&m, i)]);
        OPERAND(number, 0)[place_of(&m, i)] = p.is_exclusive ? total : next;
        total = next;
    }
}
