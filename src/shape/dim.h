/* Sizes that may be symbolic, and their arithmetic.
 *
 * The same calls serve the static pass and run time. On concrete sizes they allocate nothing. An
 * overflow or a division by zero is recorded in the environment, and gives 0. */
#ifndef PL_SHAPE_DIM_H
#define PL_SHAPE_DIM_H

#include "base/text.h"

/* An interned expression in normal form: equal pointers mean equal expressions. */
typedef struct pl_expr pl_expr;

/* One model's symbols, expressions and conditions; see symbols.h. */
typedef struct pl_symbols pl_symbols;

/* An integer, which need not be positive. It is `n` when `expr` is NULL; otherwise `n` is 0. */
typedef struct pl_dim {
    int64_t n;
    const pl_expr *expr;
} pl_dim;

/* Where arithmetic happens. At run time `symbols` is NULL. */
typedef struct pl_algebra {
    pl_env *env;
    pl_symbols *symbols;
} pl_algebra;

static inline pl_dim pl_dim_of(int64_t n) {
    return (pl_dim){n, NULL};
}

static inline bool pl_dim_is_concrete(pl_dim a) {
    return !a.expr;
}

/* Whether `a` is the number `n`. */
static inline bool pl_dim_is(pl_dim a, int64_t n) {
    return !a.expr && a.n == n;
}

/* Whether the two are written alike. pl_prove_eq() tries harder. */
static inline bool pl_dim_same(pl_dim a, pl_dim b) {
    return a.n == b.n && a.expr == b.expr;
}

/* A new size, at least 0, that depends on data. At run time it is a marker, on which all arithmetic
 * gives the marker again and all demands pass; an output that has it is left to the kernel. */
pl_dim pl_dim_unknown(pl_algebra *algebra);

/* The same, of which proofs know that it is at most `most`. */
pl_dim pl_dim_unknown_up_to(pl_algebra *algebra, pl_dim most);

/* The same for an integer of either sign, such as an element of a tensor fed at run time. */
pl_dim pl_dim_unknown_signed(pl_algebra *algebra);

/* Whether `a` is one of those, and no formula in it. */
bool pl_dim_is_unknown(pl_dim a);

/* Finds a formula in the input sizes alone that `a` never exceeds. False if there is none. */
bool pl_dim_upper_bound(pl_algebra *algebra, pl_dim a, pl_dim *out_most);

pl_dim pl_dim_add(pl_algebra *algebra, pl_dim a, pl_dim b);
pl_dim pl_dim_sub(pl_algebra *algebra, pl_dim a, pl_dim b);
pl_dim pl_dim_mul(pl_algebra *algebra, pl_dim a, pl_dim b);
pl_dim pl_dim_min(pl_algebra *algebra, pl_dim a, pl_dim b);
pl_dim pl_dim_max(pl_algebra *algebra, pl_dim a, pl_dim b);

/* a * factor + offset */
pl_dim pl_dim_affine(pl_algebra *algebra, pl_dim a, int64_t factor, int64_t offset);

/* Python's `//` and `%`, and the division that rounds up. */
pl_dim pl_dim_floor_div(pl_algebra *algebra, pl_dim a, pl_dim b);
pl_dim pl_dim_mod(pl_algebra *algebra, pl_dim a, pl_dim b);
pl_dim pl_dim_ceil_div(pl_algebra *algebra, pl_dim a, pl_dim b);

/* `if_less` where a < b, and `otherwise` elsewhere. */
pl_dim pl_dim_select_less(pl_algebra *algebra, pl_dim a, pl_dim b, pl_dim if_less,
                          pl_dim otherwise);

/* `if_true` where `truth` is 1, and `otherwise` where it is 0. */
pl_dim pl_dim_select(pl_algebra *algebra, pl_dim truth, pl_dim if_true, pl_dim otherwise);

/* `a` in its simplest form under the conditions recorded so far. Arithmetic does this itself. */
pl_dim pl_dim_simplify(pl_algebra *algebra, pl_dim a);

/* The product of dims[begin..end). */
pl_dim pl_dim_product(pl_algebra *algebra, const pl_dim *dims, int begin, int end);

/* "height//2", and "[batch, 8, height//2]". */
pl_label pl_dim_label(pl_dim a);
pl_label pl_dims_label(const pl_dim *dims, int count);

#endif
