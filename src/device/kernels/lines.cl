/* Teams of threads, each of which works along one of some pl_line_layout, and folds of the type
 * `number` across a team. The second axis of groups counts the pieces. */

typedef struct member {
    int team, lane, lanes;
    int line, outer, inner;
    int start, step; /* Element i of its line is at start + i * step. */
    int begin, end;  /* Of its team's piece, which is empty if the team has no line. */
    bool leads;      /* It is the first lane of a team that has one. */
} member;

FUNCTION member member_of(const pl_line_layout *lines) {
    member m;
    int teams = PL_GROUP_THREADS / lines->lanes;
    bool is_row = lines->inner.size == 1;
    m.lanes = lines->lanes;
    m.team = is_row ? THREAD / m.lanes : THREAD % teams;
    m.lane = is_row ? THREAD % m.lanes : THREAD / teams;
    m.line = GROUP(0) * teams + m.team;
    bool has_line = m.line < lines->count;
    m.outer = has_line ? m.line : 0;
    m.inner = peel(&m.outer, lines->inner);
    m.step = lines->inner.size;
    m.start = m.outer * lines->length * m.step + m.inner;
    m.begin = GROUP(1) * lines->piece;
    m.end = has_line ? m.begin + min(lines->piece, lines->length - m.begin) : m.begin;
    m.leads = has_line && m.lane == 0;
    return m;
}

/* Over a member's own elements. */
#define ALONG(i, m) OVERLAPPED (int i = (m).begin + (m).lane; i < (m).end; i += (m).lanes)

FUNCTION int place_of(const member *m, int i) {
    return m->start + i * m->step;
}

/* Where its team's result goes in dense [outer, pieces, inner]. */
FUNCTION int place_of_piece(const member *m, const pl_line_layout *lines) {
    return (m->outer * lines->pieces + GROUP(1)) * m->step + m->inner;
}

/* The extremes pass NaN on. */
FUNCTION number combine(int how, number a, number b) {
    if (how == PL_FOLD_SUM) return a + b;
    if (how == PL_FOLD_PRODUCT) return a * b;
    return a != a || (how == PL_FOLD_MIN ? a < b : a > b) ? a : b;
}

/* Gives each member the fold of its team's values, in an order that is fixed. `room` has a number
 * for each thread. */
FUNCTION number fold_team(const member *m, LOCAL number *room, int how, number value) {
    enum { FAN = 16 };
    LOCAL number *own = room + m->team * m->lanes;
    own[m->lane] = value;
    BARRIER();
    if (m->lane < FAN) {
        for (int lane = m->lane + FAN; lane < m->lanes; lane += FAN)
            value = combine(how, value, own[lane]);
        own[m->lane] = value;
    }
    BARRIER();
    value = own[0];
    for (int lane = 1; lane < min(m->lanes, (int)FAN); lane++)
        value = combine(how, value, own[lane]);
    BARRIER();
    return value;
}
