/* Inside sizes: polynomials over atoms, and the constructors that keep them in normal form. Only
 * src/shape includes this.
 *
 * The pl_raw_ functions know nothing of conditions, and blame nobody: a result that overflows or is
 * too large to keep is pl_lost(), on which all arithmetic gives pl_lost() again. */
#ifndef PL_SHAPE_EXPR_H
#define PL_SHAPE_EXPR_H

#include "base/integer.h"
#include "shape/dim.h"

enum {
    PL_MAX_DEGREE = 8,
    PL_MAX_TERMS = 24,
    PL_MAX_WEIGHT = 400, /* The parts of an expression, written out in full. */
    PL_MAX_DEPTH = 24,
    PL_NO_SYMBOL = -1,
    PL_MANY_SYMBOLS = -2,
};

/* An unknown is printed as this and its number. */
#define PL_UNKNOWN_PREFIX "unknown"

/* The bound of an unknown that has none. */
#define PL_UNBOUNDED INT64_MAX

/* Every kind but the sum is an atom. Those from PL_EXPR_FLOOR_DIV on have operands. */
typedef enum pl_expr_kind {
    PL_EXPR_SUM,
    PL_EXPR_SYMBOL,
    PL_EXPR_UNKNOWN,
    PL_EXPR_UNKNOWN_SIGNED,
    PL_EXPR_FLOOR_DIV,
    PL_EXPR_ROUNDED, /* The real `a`, rounded to an integer by the pl_integer_part `b`. */
    PL_EXPR_REAL_OF, /* From here to the square root are reals, which real.c explains. */
    PL_EXPR_REAL_SINGLE,
    PL_EXPR_REAL_ADD, /* These six are in the order of pl_real_operation. */
    PL_EXPR_REAL_SUB,
    PL_EXPR_REAL_MUL,
    PL_EXPR_REAL_DIV,
    PL_EXPR_REAL_MIN,
    PL_EXPR_REAL_MAX,
    PL_EXPR_REAL_SQRT,
    PL_EXPR_MIN,
    PL_EXPR_MAX,
    PL_EXPR_BROADCAST, /* The lesser operand if that is not positive, or else the greater. */
} pl_expr_kind;

/* A coefficient times atoms, oldest first. The places past `degree` are NULL. */
typedef struct pl_term {
    int64_t coefficient, degree;
    const pl_expr *atoms[PL_MAX_DEGREE];
} pl_term;

/* A polynomial being worked on. Terms are in graded lexicographic order, the constant last. */
typedef struct pl_poly {
    int count;
    bool lost; /* It overflowed or outgrew its limits, and stands for pl_lost(). */
    pl_term terms[PL_MAX_TERMS];
} pl_poly;

typedef struct pl_range {
    int64_t low, high;
} pl_range;

/* What has been worked out about an expression, good while `epoch` is that of the symbols. */
typedef struct pl_memo {
    uint64_t epoch;
    bool has_range, has_sign;
    bool nonnegative; /* If `has_sign`: whether it was proved to be at least 0. */
    bool has_form[2];
    pl_range range;
    pl_dim form[2]; /* The results of pl_tidy() and pl_dim_unfold(). */
} pl_memo;

struct pl_expr {
    int id;            /* Counts up in the order of interning, so a part is older than its whole. */
    int weight, depth; /* Its size and height as a tree, up to PL_MAX_WEIGHT and PL_MAX_DEPTH. */
    int symbol;        /* The only input symbol in it, PL_NO_SYMBOL or PL_MANY_SYMBOLS. */
    uint64_t mask;     /* Bit n % 64 is set if symbol n is in it. */
    bool is_static;    /* It holds no unknown, so the input sizes decide it. */
    bool has_choice;   /* It holds a min, a max or a broadcast. */
    const char *name;
    pl_memo *memo;

    /* From here on is the key under which it is interned. */
    pl_expr_kind kind;
    int count; /* Of terms. */
    /* An atom's operands. `a` is the number of a symbol or an unknown, and `b` an unknown's bound.
     */
    pl_dim a, b;
    pl_term terms[];
};

/* The marker for a size that cannot be followed, which is also run time's unknown. */
pl_dim pl_lost(void);
bool pl_is_lost(pl_dim a);

static inline pl_dim pl_dim_from(const pl_expr *expr) {
    return (pl_dim){0, expr};
}

static inline bool pl_dim_has_kind(pl_dim a, pl_expr_kind kind) {
    return a.expr && a.expr->kind == kind;
}

/* Whether an atom of this kind is a real, or rounds one. */
static inline bool pl_kind_has_reals(pl_expr_kind kind) {
    return kind >= PL_EXPR_ROUNDED && kind <= PL_EXPR_REAL_SQRT;
}

/* The greatest common divisor of the magnitudes; 1 where that would not fit. */
int64_t pl_gcd(int64_t a, int64_t b);

/* The `symbol` of an expression made of two parts. */
int pl_join_symbols(int a, int b);

/* Polynomials. These allocate nothing. */
void pl_poly_of(pl_poly *out_poly, pl_dim a);
void pl_poly_add_term(pl_poly *poly, const pl_term *term);
/* poly += factor * a */
void pl_poly_add_product(pl_poly *poly, const pl_term *factor, pl_dim a);
int64_t pl_poly_constant(const pl_poly *poly);
/* The term with the same atoms as `like`, or NULL. */
const pl_term *pl_poly_find(const pl_poly *poly, const pl_term *like);
/* The greatest term, with a positive coefficient, that divides every term. */
pl_term pl_poly_common_factor(const pl_poly *poly);
/* The greatest common divisor of the coefficients, the constant aside; 0 if there are none. */
int64_t pl_poly_content(const pl_poly *poly);

static inline pl_term pl_term_of(int64_t coefficient) {
    return (pl_term){.coefficient = coefficient};
}

/* Takes one `atom` out of `term`, if it has one. */
bool pl_term_remove(pl_term *term, const pl_expr *atom);
/* The greatest term, with a positive coefficient, that divides both. */
pl_term pl_term_gcd(const pl_term *a, const pl_term *b);

/* Interning. An atom is taken as it is given. */
pl_dim pl_raw_sum(pl_algebra *algebra, const pl_poly *poly);
pl_dim pl_raw_term(pl_algebra *algebra, const pl_term *term);
pl_dim pl_raw_atom(pl_algebra *algebra, pl_expr_kind kind, pl_dim a, pl_dim b);

/* a + factor * b, and the like. */
pl_dim pl_raw_add_scaled(pl_algebra *algebra, pl_dim a, int64_t factor, pl_dim b);
pl_dim pl_raw_affine(pl_algebra *algebra, pl_dim a, int64_t factor, int64_t offset);
pl_dim pl_raw_sub(pl_algebra *algebra, pl_dim a, pl_dim b);
pl_dim pl_raw_mul(pl_algebra *algebra, pl_dim a, pl_dim b);
pl_dim pl_raw_floor_div(pl_algebra *algebra, pl_dim a, pl_dim b);
pl_dim pl_raw_mod(pl_algebra *algebra, pl_dim a, pl_dim b);

/* Divides polynomials. False if there is a remainder. */
bool pl_raw_divide(pl_algebra *algebra, pl_dim a, pl_dim b, pl_dim *out_quotient);

/* Divides both by the greatest term that divides both. */
void pl_raw_cancel(pl_algebra *algebra, pl_dim *a, pl_dim *b);

/* Writes `a` as rest + factor * atom. */
void pl_raw_split(pl_algebra *algebra, pl_dim a, const pl_expr *atom, pl_dim *out_rest,
                  pl_dim *out_factor);

/* An atom with two operands, on numbers. False on overflow or division by zero. */
bool pl_atom_apply(pl_expr_kind kind, int64_t a, int64_t b, int64_t *out_value);

/* Reals (real.c) */

double pl_from_bits(int64_t bits);

/* pl_raw_atom() and pl_atom_apply() for the kinds with reals. */
pl_dim pl_raw_real(pl_algebra *algebra, pl_expr_kind kind, pl_dim a, pl_dim b);
bool pl_real_atom_apply(pl_expr_kind kind, int64_t a, int64_t b, int64_t *out_value);

pl_range pl_range_of_rounded(const pl_symbols *symbols, const pl_expr *rounded);

#endif
