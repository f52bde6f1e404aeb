/* Patterns over a typed graph, written as expressions so that each reads like its formula:
 *
 *   pl_edge *x = NULL;
 *   if (pl_matches(y, PL_COMMUTED("Mul", PL_VALUE(x), PL_NODE("Sigmoid", PL_VALUE(x))))) ...
 *
 * The combinators are macros because a pattern is made of compound literals. It lasts until the end
 * of the block that it is written in. */
#ifndef PL_PASSES_PATTERN_H
#define PL_PASSES_PATTERN_H

#include "ir/ir.h"

enum { PL_PATTERN_PARTS = 5 };

typedef struct pl_pattern {
    enum {
        PL_PATTERN_ALL,
        PL_PATTERN_EITHER,
        PL_PATTERN_VALUE,
        PL_PATTERN_NUMBER,
        PL_PATTERN_THAT,
        PL_PATTERN_NODE,
        PL_PATTERN_COMMUTED,
    } kind;
    const struct pl_pattern *parts[PL_PATTERN_PARTS]; /* Ended by NULL, unless it is full. */
    pl_edge **variable;
    double number;
    bool (*test)(const pl_edge *edge);
    const char *op_type;
} pl_pattern;

/* Any value. If the variable is NULL it is set to that value, and if not it must be that value. */
#define PL_VALUE(name) (&(pl_pattern){PL_PATTERN_VALUE, .variable = &(name)})
/* A constant of one element that equals `n`. */
#define PL_NUMBER(n) (&(pl_pattern){PL_PATTERN_NUMBER, .number = (n)})
/* A value of which `predicate` holds. */
#define PL_THAT(predicate) (&(pl_pattern){PL_PATTERN_THAT, .test = (predicate)})
/* An output of a sound node of the standard operator `op`, whose first inputs match in order. */
#define PL_NODE(op, ...) (&(pl_pattern){PL_PATTERN_NODE, {__VA_ARGS__}, .op_type = (op)})
/* The same, for a node of two inputs that match in either order. */
#define PL_COMMUTED(op, x, y) (&(pl_pattern){PL_PATTERN_COMMUTED, {(x), (y)}, .op_type = (op)})
/* A value that matches all of the patterns, and one that matches any of them. */
#define PL_ALL(...) (&(pl_pattern){PL_PATTERN_ALL, {__VA_ARGS__}})
#define PL_EITHER(...) (&(pl_pattern){PL_PATTERN_EITHER, {__VA_ARGS__}})

#define PL_ANY PL_ALL(NULL)
/* A value that matches `pattern`, and is kept in a variable. */
#define PL_NAMED(name, pattern) PL_ALL(PL_VALUE(name), (pattern))
/* A value that matches `pattern` and has one user, so that fusing it leaves no work behind. */
#define PL_ALONE(pattern) PL_ALL(PL_THAT(pl_has_sole_user), (pattern))

/* Whether `edge`, which may be NULL, matches. Every order and alternative is tried, and the
 * variables are changed only by a match. */
bool pl_matches(pl_edge *edge, const pl_pattern *pattern);

/* The first output of a user of `edge` that matches, or NULL. `edge` may be NULL. */
pl_edge *pl_find_result(const pl_edge *edge, const pl_pattern *pattern);

/* Predicates. A scalar is a constant of one element. */
bool pl_has_sole_user(const pl_edge *edge);
bool pl_is_scalar(const pl_edge *edge);

#endif
