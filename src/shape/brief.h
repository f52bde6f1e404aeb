/* Formulas for people. A long part of one is given a name, and is spelt out once. They use
 * broadcast(), float32(), floor() and the like, which Python lacks. */
#ifndef PL_SHAPE_BRIEF_H
#define PL_SHAPE_BRIEF_H

#include "base/arena.h"
#include "base/map.h"
#include "shape/dim.h"

typedef struct pl_named_part {
    const pl_expr *expr;
    const char *name, *formula; /* The formula may use the names of earlier parts. */
} pl_named_part;

/* The parts that have been named so far. Start it with its symbols, whose names it avoids. */
typedef struct pl_legend {
    const pl_symbols *symbols;
    pl_arena arena;
    pl_map seen; /* A pl_named_part for each expression, with no name if it is short. */
    int count;
    pl_named_part *parts;
} pl_legend;

void pl_legend_free(pl_legend *legend);

/* The name of an expression, which it gets now if it is long and has none; or else NULL. */
const char *pl_legend_name(pl_env *env, pl_legend *legend, const pl_expr *expr);

/* Each of these appends Python in full if `legend` is NULL. (print.c) */

void pl_dim_print_briefly(pl_text *text, pl_legend *legend, pl_dim a);

/* The same in brackets, if it needs them in a product. */
void pl_factor_print_briefly(pl_text *text, pl_legend *legend, pl_dim a);

void pl_condition_print_briefly(pl_text *text, pl_legend *legend, const pl_symbols *symbols,
                                int index);

/* Appends what a name stands for. */
void pl_part_print(pl_text *text, pl_legend *legend, const pl_expr *expr);

#endif
