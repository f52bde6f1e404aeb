/* From an operator's demand to conditions. A demand is a clause. Its literals are taken apart until
 * none can be, those that cannot hold are dropped, and what is not proved is recorded. */
#include "base/memory.h"
#include "shape/prove.h"
#include "shape/prover.h"

/* The most literals that one demand may split. Past that, clauses are recorded as they are. */
enum { FUEL = 64 };

typedef struct demand {
    pl_algebra *algebra;
    bool assumed; /* It is the predicate of pl_assume(), so it may not be made any stricter. */
    int fuel;
} demand;

/* A literal split into simpler ones: their conjunction if `needs_all`, or else their
 * disjunction. */
typedef struct analysis {
    pl_clause parts;
    bool needs_all;
} analysis;

/* Divides out the common factor of the coefficients, and gives an equality its standard sign. */
static pl_literal normalise(pl_algebra *algebra, pl_literal literal) {
    pl_poly poly;
    pl_poly_of(&poly, literal.value = pl_tidy(algebra, literal.value));
    int64_t content = pl_poly_content(&poly);
    if (content > 1) {
        if (literal.is_equality && pl_poly_constant(&poly) % content != 0)
            return pl_is_zero(pl_dim_of(1));
        literal.value = pl_raw_floor_div(algebra, literal.value, pl_dim_of(content));
    }
    return literal.is_equality ? pl_equality(algebra, literal.value, pl_dim_of(0)) : literal;
}

static bool is_nonnegative(pl_algebra *algebra, pl_dim a) {
    return pl_prove_le(algebra, pl_dim_of(0), a);
}

/* Inequalities */

/* For a size a: a*p >= 1 needs a >= 1 and p >= 1, and a*p >= 0 needs a <= 0 or p >= 0. */
static bool split_product(pl_algebra *algebra, pl_poly poly, analysis *out) {
    int64_t constant = pl_poly_constant(&poly);
    if (constant != 0 && constant != -1) return false;
    pl_poly_add_term(&poly, &(pl_term){.coefficient = -constant});
    pl_term common = pl_poly_common_factor(&poly);
    if (common.degree == 0) return false;
    pl_dim size = pl_dim_from(common.atoms[0]), rest;
    if (!is_nonnegative(algebra, size) ||
        !pl_raw_divide(algebra, pl_raw_sum(algebra, &poly), size, &rest) || !rest.expr)
        return false;
    out->needs_all = constant == -1;
    out->parts = (pl_clause){
        2,
        {pl_is_nonnegative(pl_raw_affine(algebra, size, out->needs_all ? 1 : -1, constant)),
         pl_is_nonnegative(pl_raw_affine(algebra, rest, 1, constant))}};
    return true;
}

/* Eliminates a min, a max or a quotient by a constant that stands alone in a term of `value` >= 0.
 * For example, min(a, b) >= c becomes a >= c and b >= c, and a//4 >= 2 becomes a >= 8. */
static bool open_atom(pl_algebra *algebra, pl_dim value, const pl_term *term, analysis *out) {
    const pl_expr *atom = term->atoms[0];
    int64_t k = term->coefficient;
    pl_dim rest = pl_raw_sub(algebra, value, pl_raw_term(algebra, term));
    if (atom->kind == PL_EXPR_FLOOR_DIV && !atom->b.expr && !rest.expr && (k == 1 || k == -1)) {
        pl_dim bound = pl_raw_affine(algebra, rest, atom->b.n, k < 0 ? atom->b.n - 1 : 0);
        out->parts = pl_clause_of(pl_is_nonnegative(pl_raw_add_scaled(algebra, bound, k, atom->a)));
        return true;
    }
    /* A broadcast is positive exactly when the lesser operand is. */
    bool like_min = atom->kind == PL_EXPR_MIN ||
                    (atom->kind == PL_EXPR_BROADCAST &&
                     ((k == 1 && pl_dim_is(rest, -1)) || (k == -1 && pl_dim_is(rest, 0))));
    if (!like_min && atom->kind != PL_EXPR_MAX) return false;
    out->needs_all = like_min == (k > 0);
    out->parts = (pl_clause){2,
                             {pl_is_nonnegative(pl_raw_add_scaled(algebra, rest, k, atom->a)),
                              pl_is_nonnegative(pl_raw_add_scaled(algebra, rest, k, atom->b))}};
    return true;
}

static bool analyse_inequality(pl_algebra *algebra, pl_dim value, analysis *out) {
    pl_poly poly;
    pl_poly_of(&poly, value);
    for (int i = poly.count - 1; i >= 0; i--)
        if (poly.terms[i].degree == 1 && open_atom(algebra, value, &poly.terms[i], out))
            return true;
    return split_product(algebra, poly, out);
}

/* Equalities */

/* broadcast(a, b) == a needs b == a or b == 1. */
static bool open_broadcast(pl_algebra *algebra, pl_dim value, const pl_poly *poly, analysis *out) {
    for (int i = 0; i < poly->count; i++) {
        const pl_term *term = &poly->terms[i];
        if (term->degree != 1 || term->atoms[0]->kind != PL_EXPR_BROADCAST ||
            pl_gcd(term->coefficient, 0) != 1)
            continue;
        const pl_expr *atom = term->atoms[0];
        pl_dim other = pl_raw_add_scaled(algebra, pl_dim_from(atom), -term->coefficient, value);
        if (pl_dim_is(other, 1)) {
            out->needs_all = true;
            out->parts = (pl_clause){
                2, {pl_equality(algebra, atom->a, other), pl_equality(algebra, atom->b, other)}};
            return true;
        }
        if (!pl_dim_same(other, atom->a) && !pl_dim_same(other, atom->b)) continue;
        pl_dim yielding = pl_dim_same(other, atom->a) ? atom->b : atom->a;
        out->parts = (pl_clause){
            2,
            {pl_equality(algebra, yielding, other), pl_equality(algebra, yielding, pl_dim_of(1))}};
        return true;
    }
    return false;
}

/* A product is 0 when one of its factors is. If the rest can be 0, a demand leaves out the sizes
 * that all terms share, so "batch == 0 or h % 4 == 0" becomes "h % 4 == 0". That is stricter only
 * for empty tensors, and easier to read and to learn from. */
static bool split_common_factor(demand *d, pl_dim value, const pl_poly *poly, analysis *out) {
    pl_algebra *algebra = d->algebra;
    pl_term common = pl_poly_common_factor(poly);
    pl_dim rest;
    if (common.degree == 0 || (poly->count == 1 && common.degree == 1) ||
        !pl_raw_divide(algebra, value, pl_raw_term(algebra, &common), &rest))
        return false;
    bool rest_can_hold = !pl_refute_literal(algebra, pl_is_zero(rest));
    if (rest_can_hold) out->parts = pl_clause_of(pl_is_zero(rest));
    for (int i = 0; i < common.degree; i++) {
        pl_dim atom = pl_dim_from(common.atoms[i]);
        bool is_a_size = pl_dim_symbol(atom) >= 0 || !atom.expr->has_choice;
        if ((!rest_can_hold || d->assumed || !is_a_size || !pl_dim_is_static(atom)) &&
            !pl_clause_add(&out->parts, pl_is_zero(atom)))
            return false;
    }
    return true;
}

static int64_t divisor_of(const pl_expr *atom) {
    return atom->kind == PL_EXPR_FLOOR_DIV && !atom->b.expr ? atom->b.n : 1;
}

/* h*w == 16*(h//4)*(w//4) needs h == 4*(h//4) and w == 4*(w//4), since no factor on the right can
 * exceed its partner on the left. Like split_common_factor(), this ignores empty tensors. */
static bool pair_factors(pl_algebra *algebra, const pl_term *fine, pl_term coarse, analysis *out) {
    if (fine->degree < 2 || fine->degree != coarse.degree || pl_gcd(fine->coefficient, 0) != 1 ||
        (fine->coefficient < 0) == (coarse.coefficient < 0))
        return false;
    int64_t spare = pl_gcd(coarse.coefficient, 0);
    *out = (analysis){.needs_all = true};
    for (int i = 0; i < fine->degree; i++) {
        const pl_expr *atom = fine->atoms[i], *match = NULL;
        for (int j = 0; j < coarse.degree; j++)
            if (coarse.atoms[j]->mask == atom->mask) match = coarse.atoms[j];
        if (!match || divisor_of(match) % divisor_of(atom) != 0) return false;
        int64_t ratio = divisor_of(match) / divisor_of(atom);
        pl_dim excess = pl_raw_add_scaled(algebra, pl_dim_from(atom), -ratio, pl_dim_from(match));
        if (spare % ratio != 0 || !is_nonnegative(algebra, excess)) return false;
        spare /= ratio;
        pl_term_remove(&coarse, match);
        pl_clause_add(&out->parts, pl_is_zero(excess));
    }
    return spare == 1;
}

static bool analyse_equality(demand *d, pl_dim value, analysis *out) {
    pl_algebra *algebra = d->algebra;
    pl_poly poly;
    pl_poly_of(&poly, value);
    if (open_broadcast(algebra, value, &poly, out) || split_common_factor(d, value, &poly, out))
        return true;
    if (poly.count == 2 && !d->assumed &&
        (pair_factors(algebra, &poly.terms[0], poly.terms[1], out) ||
         pair_factors(algebra, &poly.terms[1], poly.terms[0], out)))
        return true;
    /* If the value is known to be at least 0, then value == 0 is the inequality value <= 0, which
     * may split where the equality does not. The same holds with the signs reversed. */
    for (int sign = -1; sign <= 1; sign += 2) {
        pl_dim other_side = pl_raw_affine(algebra, value, -sign, 0);
        *out = (analysis){0};
        if (is_nonnegative(algebra, pl_raw_affine(algebra, value, sign, 0)) &&
            analyse_inequality(algebra, other_side, out))
            return true;
    }
    return false;
}

/* Clauses */

static bool settle(demand *d, const pl_clause *clause);

/* Settles a clause with one literal replaced by its analysis. */
static bool settle_parts(demand *d, const pl_clause *clause, int index, const analysis *found) {
    pl_clause rest = {0};
    for (int i = 0; i < clause->count; i++)
        for (int j = 0; j < (i == index && !found->needs_all ? found->parts.count : 1); j++)
            rest.literals[rest.count++] =
                i == index ? found->parts.literals[j] : clause->literals[i];
    if (!found->needs_all) return settle(d, &rest);
    for (int i = 0; i < found->parts.count; i++) {
        rest.literals[index] = found->parts.literals[i];
        if (!settle(d, &rest)) return false;
    }
    return true;
}

/* Whether a literal implies an inequality of the clause, as "a + b <= 1" does "a + b <= 24". */
static bool implies_one_of(pl_algebra *algebra, pl_literal literal, const pl_clause *clause) {
    for (int i = 0; i < clause->count; i++)
        if (!clause->literals[i].is_equality &&
            pl_prove_le(algebra, literal.value, clause->literals[i].value))
            return true;
    return false;
}

/* Drops each literal that implies another, or those in the same symbol together. */
static void drop_needless_literals(pl_algebra *algebra, pl_clause *clause) {
    const pl_symbols *symbols = algebra->symbols;
    for (int i = clause->count - 1; i >= 0; i--) {
        pl_clause one = pl_clause_of(clause->literals[i]), others = {0}, kept = {0};
        int symbol = pl_clause_symbol(&one);
        for (int j = 0; j < clause->count; j++) {
            if (j == i) continue;
            pl_clause_add(&kept, clause->literals[j]);
            if (clause->literals[j].value.expr->symbol == symbol)
                pl_clause_add(&others, clause->literals[j]);
        }
        if (implies_one_of(algebra, clause->literals[i], &kept) ||
            (symbol >= 0 && others.count > 0 &&
             pl_scan_proves((pl_question){symbol, &others, symbols, &one, .given_count = 1})))
            *clause = kept;
    }
}

/* Whether the literals in some one symbol cover all its sizes between them. */
static bool is_covered(const pl_symbols *symbols, const pl_clause *clause) {
    for (int i = 0; i < clause->count; i++) {
        int symbol = clause->literals[i].value.expr->symbol;
        pl_clause part = {0};
        for (int j = i; symbol >= 0 && j < clause->count; j++)
            if (clause->literals[j].value.expr->symbol == symbol)
                pl_clause_add(&part, clause->literals[j]);
        if (part.count > 1 && pl_scan_proves((pl_question){symbol, &part, .facts = symbols}))
            return true;
    }
    return false;
}

/* Proves the clause, or records conditions that imply it; or returns false if it can never hold. A
 * clause that depends on data is accepted without a condition, and is left to run time. */
static bool settle(demand *d, const pl_clause *clause) {
    pl_algebra *algebra = d->algebra;
    pl_clause open = {0};
    for (int i = 0; i < clause->count; i++) {
        pl_literal literal = normalise(algebra, clause->literals[i]);
        if (pl_is_lost(literal.value) || pl_prove_literal(algebra, literal)) return true;
        if (literal.value.expr && !pl_refute_literal(algebra, literal))
            pl_clause_add(&open, literal);
    }
    if (open.count == 0) return false;
    if (pl_prove_clause(algebra, &open)) return true;

    int symbol = pl_clause_symbol(&open);
    pl_answer answer;
    if (symbol >= 0 && pl_scan(&(pl_question){symbol, &open, .facts = algebra->symbols}, &answer))
        return pl_restate(algebra, &open, symbol, d->assumed);
    for (int i = 0; i < open.count && d->fuel > 0; i++) {
        pl_literal literal = open.literals[i];
        analysis found = {0};
        if (!(literal.is_equality ? analyse_equality(d, literal.value, &found)
                                  : analyse_inequality(algebra, literal.value, &found)) ||
            (!found.needs_all && open.count - 1 + found.parts.count > PL_MAX_LITERALS))
            continue;
        d->fuel--;
        return settle_parts(d, &open, i, &found);
    }
    if (!pl_clause_is_static(&open) || is_covered(algebra->symbols, &open)) return true;
    drop_needless_literals(algebra, &open);
    pl_record(algebra, &open, d->assumed);
    return true;
}

static bool settle_or_rewind(pl_algebra *algebra, const pl_clause *clause, bool assumed) {
    int count = algebra->symbols->condition_count;
    if (settle(&(demand){algebra, assumed, FUEL}, clause)) return true;
    pl_conditions_rewind(algebra->symbols, count);
    return false;
}

bool pl_demand(pl_algebra *algebra, const pl_clause *clause) {
    return settle_or_rewind(algebra, clause, false);
}

bool pl_suppose_clause(pl_algebra *algebra, const pl_clause *clause) {
    return settle_or_rewind(algebra, clause, true);
}

bool pl_suppose(pl_algebra *algebra, pl_dim predicate) {
    pl_clause holds = pl_clause_of(pl_is_nonnegative(pl_raw_affine(algebra, predicate, 1, -1)));
    return pl_suppose_clause(algebra, &holds);
}

/* Scopes */

void pl_assume(pl_algebra *algebra, pl_dim predicate) {
    pl_symbols *symbols = algebra->symbols;
    if (!symbols) return;
    if (symbols->lost_scopes > 0 ||
        pl_reserve(algebra->env, &symbols->scopes, &symbols->scope_capacity,
                   (size_t)symbols->scope_count + 1, sizeof(pl_assumption)) != PLAIT_OK) {
        symbols->lost_scopes++;
        return;
    }
    pl_assumption *scope = &symbols->scopes[symbols->scope_count++];
    *scope = (pl_assumption){predicate, symbols->condition_count};
    if (!pl_suppose(algebra, predicate)) scope->predicate = pl_lost();
}

/* Moves the conditions of a closed scope to the enclosing one. Each condition c is demanded again
 * as "predicate <= 0 or c". */
static void hoist(pl_algebra *algebra, const pl_condition *inner, int count, pl_dim predicate) {
    const char *blamed = algebra->symbols->blamed;
    pl_literal not_taken = pl_is_nonnegative(pl_raw_affine(algebra, predicate, -1, 0));
    for (int i = 0; i < count; i++) {
        pl_clause guarded = pl_clause_of(not_taken);
        /* A literal that does not fit is dropped, which only makes the clause stricter. */
        for (int j = 0; j < inner[i].clause.count; j++)
            pl_clause_add(&guarded, inner[i].clause.literals[j]);
        algebra->symbols->blamed = inner[i].node;
        if (!inner[i].assumed) pl_demand(algebra, &guarded);
    }
    algebra->symbols->blamed = blamed;
}

void pl_unassume(pl_algebra *algebra) {
    pl_symbols *symbols = algebra->symbols;
    if (!symbols) return;
    if (symbols->lost_scopes > 0) {
        symbols->lost_scopes--;
        return;
    }
    pl_assumption scope = symbols->scopes[--symbols->scope_count];
    int count = symbols->condition_count - scope.first_condition;
    if (count <= 0) return;
    pl_condition *inner = pl_alloc(algebra->env, (size_t)count, sizeof *inner);
    for (int i = 0; inner && i < count; i++)
        inner[i] = symbols->conditions[scope.first_condition + i];
    pl_conditions_rewind(symbols, scope.first_condition);
    if (inner && pl_dim_is_static(scope.predicate)) hoist(algebra, inner, count, scope.predicate);
    pl_free(inner);
}
